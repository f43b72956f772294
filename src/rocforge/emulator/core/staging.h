// Moves the lanes' bytes between registers and the order that memory has.

#pragma once

#include "targets.h"

constexpr u32 MAX_BYTES = 16 * MAX_LANES;

// The lanes' bytes, end to end, and which of their bits are undefined.
struct Staged {
  alignas(32) u8 data[MAX_BYTES], undefined[MAX_BYTES];
  bool has_undefined = false;

  void mark(u32 at, const u8 *bits, u32 size) {
    if (!has_undefined)
      memset(undefined, 0, MAX_BYTES);
    has_undefined = true;
    memcpy(undefined + at, bits, size);
  }
};

// Pairs each dword of the lanes' bytes with its place in the rows. Does
// nothing, and says so, if a lane has less than a dword.
template <class F>
INLINE bool each_dword(u32 size, u32 lanes, F move) {
  auto each = [&](auto count) __attribute__((always_inline)) {
#pragma clang loop unroll(disable)
    for (usize done = 0; done < lanes; done += 32)
#pragma clang loop vectorize(assume_safety)
      for (usize lane = done; lane < done + 32; ++lane)
        for (usize i = 0; i < count; ++i)
          move(4 * (count * lane + i), i * lanes + lane);
    return true;
  };
  return size == 16   ? each(Fixed<4>())
         : size == 4  ? each(Fixed<1>())
         : size == 8  ? each(Fixed<2>())
         : size == 12 ? each(Fixed<3>())
                      : false;
}

// `old` is what the register held, for a load that keeps half of it.
inline void spread(const Access &access, u32 *rows, const u8 *bytes,
                   const u32 *old, u32 lanes) {
  if (each_dword(access.size, lanes, [&](usize byte, usize place) {
        rows[place] = load<u32>(bytes + byte);
      }))
    return;
  u32 field = access.field, keep = access.keep, shift = access.shift;
  u32 sign = access.is_signed ? 1 << (8 * access.size - 1) : 0;
  bool is_byte = access.size == 1;
  for (u32 lane = 0; lane < lanes; ++lane) {
    u32 value = is_byte ? bytes[lane] : load<u16>(bytes + 2 * lane);
    rows[lane] =
        (((value ^ sign) - sign) << shift & field) | (old[lane] & keep);
  }
}

inline void collect_rows(const Access &access, u8 *bytes, const u32 *rows,
                         u32 lanes) {
  if (each_dword(access.size, lanes, [&](usize byte, usize place) {
        store(bytes + byte, rows[place]);
      }))
    return;
  u32 shift = access.shift;
  if (access.size == 2)
    for (u32 lane = 0; lane < lanes; ++lane)
      store<u16>(bytes + 2 * lane, rows[lane] >> shift);
  else
    for (u32 lane = 0; lane < lanes; ++lane)
      bytes[lane] = rows[lane] >> shift;
}

// What `order` says for the commonest transposing loads: 8 by 8, of 16 bits.
INLINE void transpose_eight(u8 *bytes) {
  using Line = u16 __attribute__((vector_size(16)));
  Line lines[8], mixed[8];
  __builtin_memcpy(lines, bytes, sizeof lines);
#pragma clang loop unroll(full)
  for (int pass = 0; pass < 3; ++pass) {
    for (int i = 0; i < 4; ++i) {
      Line a = lines[i], b = lines[i + 4];
      mixed[2 * i] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
      mixed[2 * i + 1] =
          __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
    }
    __builtin_memcpy(lines, mixed, sizeof lines);
  }
  __builtin_memcpy(bytes, lines, sizeof lines);
}

// For a transposing load: `order` says where each unit of the result comes
// from.
inline void reorder(const Access &access, u8 *bytes, u32 lanes) {
  const u16 *order = (const u16 *)access.order;
  u32 size = access.size * lanes;
  if (access.unit == 16 && access.size == 16) {
    for (u32 done = 0; done < size; done += 128)
      transpose_eight(bytes + done);
    return;
  }
  u8 read[MAX_BYTES];
  memcpy(read, bytes, size);
  if (access.unit == 16) {
    for (u32 i = 0; i < size / 2; ++i)
      store(bytes + 2 * i, load<u16>(read + 2 * order[i]));
  } else if (access.unit == 8) {
    for (u32 i = 0; i < size; ++i)
      bytes[i] = read[order[i]];
  } else {
    memset(bytes, 0, size);
    for (u32 i = 0; i < 4 * size; ++i) // pairs of bits
      bytes[i / 4] |= (read[order[i] / 4] >> 2 * (order[i] % 4) & 3)
                      << 2 * (i % 4);
  }
}

inline void deliver(Wave &wave, const Access &access, u32 first,
                    const Targets &targets, const Staged &staged) {
  u32 count = (access.size + 3) / 4, lanes = wave.lanes;
  Mask active = targets.active;
  bool is_plain = !staged.has_undefined;
  int in_order =
      access.counter == Counter::DS || lanes == 64 ? access.counter : -1;
  for (u32 slot = first; slot < first + count; ++slot) {
    if (!wave.conditions[slot])
      continue;
    if (access.keep)
      use(wave, slot, 0);
    overwrite(wave, slot, active, in_order);
    is_plain &= !(wave.conditions[slot] & PARTLY_UNDEFINED);
  }
  u32 *to = wave.at(first), rows[4 * MAX_LANES];
  spread(access, active == wave.all ? to : rows, staged.data, to, lanes);
  if (active != wave.all)
    for (u32 i = 0; i < count * lanes; ++i)
      to[i] = active >> (i & (lanes - 1)) & 1 ? rows[i] : to[i];
  if (!is_plain) {
    static constexpr u8 NONE[MAX_BYTES] = {};
    bool has_shadow = staged.has_undefined || access.keep;
    if (has_shadow) {
      read_shadow(wave, first, rows);
      spread(access, rows, staged.has_undefined ? staged.undefined : NONE, rows,
             lanes);
    }
    for (u32 i = 0; i < count; ++i)
      write_shadow(wave, first + i, active,
                   has_shadow ? rows + i * lanes : nullptr, wave.now.address);
  }
  if (targets.lds)
    expect(wave, Counter::DS, first, count, targets.lds);
  if (active & ~targets.lds)
    expect(wave, access.counter, first, count, active & ~targets.lds);
}

inline void stage(Wave &wave, const Access &access, u32 first, Mask active,
                  Staged &staged) {
  u32 count = (access.size + 3) / 4;
  Mask undefined = 0;
  for (u32 slot = first; slot < first + count; ++slot)
    undefined |= wave.conditions[slot] ? use(wave, slot, active) : 0;
  collect_rows(access, staged.data, wave.at(first), wave.lanes);
  if (!(staged.has_undefined = undefined))
    return;
  u32 rows[4 * MAX_LANES];
  for (u32 i = 0; i < count; ++i)
    read_shadow(wave, first + i, rows + i * wave.lanes);
  collect_rows(access, staged.undefined, rows, wave.lanes);
}
