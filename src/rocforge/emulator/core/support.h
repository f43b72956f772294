// What the core needs of a standard library. It includes no system header, so
// that it builds on a host that has none.

#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using f32 = float;
using f64 = double;
using usize = __SIZE_TYPE__;
using Mask = u64; // a bit for each lane

extern "C" {
void *calloc(usize, usize);
void *realloc(void *, usize);
void free(void *);
void *memcpy(void *, const void *, usize);
void *memset(void *, int, usize);
int memcmp(const void *, const void *, usize);
int sched_yield();
[[noreturn]] void abort();
}

#define INLINE inline __attribute__((always_inline))
#define OUTLINE __attribute__((noinline))
#define EXPORT extern "C" __attribute__((visibility("default")))
#define EACH_LANE(lane, mask)                                                  \
  for (Mask rest = (mask), lane; rest && (lane = __builtin_ctzll(rest), true); \
       rest &= rest - 1)

constexpr u32 MAX_LANES = 64;

template <class T, T...>
struct Indices {};

template <class T>
INLINE T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
INLINE T max(T a, T b) {
  return a > b ? a : b;
}
template <class To, class From>
INLINE To bits(From value) {
  return __builtin_bit_cast(To, value);
}
template <class T>
INLINE T load(const void *from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}
template <class T>
INLINE void store(void *to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}
template <class T>
INLINE T peek(const T &shared) {
  return __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
}
template <class T>
INLINE void poke(T &shared, T value) {
  __atomic_store_n(&shared, value, __ATOMIC_RELEASE);
}

template <class T>
T *checked(T *memory) {
  if (!memory)
    abort();
  return memory;
}

// Every structure of the core is valid when all its bytes are 0.
template <class T>
T *make(usize count = 1) {
  return (T *)checked(calloc(max<usize>(count, 1), sizeof(T)));
}

template <class T>
struct List {
  T *items;
  u32 size, capacity;

  T &operator[](u32 index) { return items[index]; }
  T *begin() { return items; }
  T *end() { return items + size; }
  INLINE void push(T item) {
    if (size == capacity)
      grow();
    items[size++] = item;
  }
  OUTLINE void grow() {
    capacity = max(2 * capacity, 16u);
    items = (T *)checked(realloc(items, capacity * sizeof(T)));
  }
  T take_first() {
    T first = items[0];
    __builtin_memmove(items, items + 1, --size * sizeof(T));
    return first;
  }
  void destroy() {
    free(items);
    *this = {};
  }
};

// A hash table. A value is 0 until it is set.
template <class T>
struct Map {
  struct Item {
    u64 key_plus_one;
    T value;
  } *items;
  u32 size, capacity;

  Item *begin() { return items; }
  Item *end() { return items + capacity; }
  OUTLINE T &operator[](u64 key) {
    if (2 * size >= capacity)
      grow();
    u32 index = key * 0x9E3779B97F4A7C15 >> 32;
    for (;; ++index) {
      Item &item = items[index & (capacity - 1)];
      size += !item.key_plus_one;
      if (!item.key_plus_one || item.key_plus_one == key + 1) {
        item.key_plus_one = key + 1;
        return item.value;
      }
    }
  }
  void grow() {
    u32 larger = max(4 * capacity, 16u);
    Map old = *this;
    *this = {make<Item>(larger), 0, larger};
    for (Item &item : old)
      if (item.key_plus_one)
        (*this)[item.key_plus_one - 1] = item.value;
    old.destroy();
  }
  void destroy() {
    free(items);
    *this = {};
  }
};
