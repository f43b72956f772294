// The primitives into which Python's tables translate all arithmetic. A truth
// value is 0 or 1.

#include "floats.h"
#include "machine.h"

namespace {

template <class T>
INLINE T get(const u32 *row, u32 lane, u32 lanes) {
  if constexpr (sizeof(T) == 8)
    return bits<T>(row[lane] | (u64)row[(usize)lanes + lane] << 32);
  else
    return bits<T>(row[lane]);
}

template <class T>
INLINE void put(u32 *row, u32 lane, u32 lanes, T value) {
  if constexpr (sizeof(T) == 8) {
    row[lane] = bits<u64>(value);
    row[(usize)lanes + lane] = bits<u64>(value) >> 32;
  } else if constexpr (sizeof(T) == 4) {
    row[lane] = bits<u32>(value);
  } else {
    row[lane] = value;
  }
}

template <class F, class... Sources>
struct Lanewise {
  static INLINE void one(u32 *d, const u32 *a, const u32 *b, const u32 *c,
                         u32 lane, u32 lanes) {
    const u32 *rows[] = {a, b, c};
    [&]<usize... n>(Indices<usize, n...>) __attribute__((always_inline)) {
      put(d, lane, lanes, F()(get<Sources>(rows[n], lane, lanes)...));
    }(__make_integer_seq<Indices, usize, sizeof...(Sources)>());
  }
  static void scalar(u32 *d, const u32 *a, const u32 *b, const u32 *c, u32) {
    one(d, a, b, c, 0, 1);
  }
  static void vector(u32 *d, const u32 *a, const u32 *b, const u32 *c,
                     u32 lanes) {
#pragma clang loop unroll(disable)
    for (u32 done = 0; done < lanes; done += 32) {
#pragma clang loop vectorize(assume_safety) interleave(disable)
      for (u32 lane = 0; lane < 32; ++lane)
        one(d + done, a + done, b + done, c + done, lane, lanes);
    }
  }
};

template <class F, class Result, class... Sources>
Lanewise<F, Sources...> shape_of(Result (F::*)(Sources...) const);

template <class F>
constexpr Primitive lanewise(const char *name, Rule rule, F) {
  using Shape = decltype(shape_of(&F::operator()));
  return {name, Shape::vector, Shape::scalar, rule};
}

template <class T>
INLINE T saturated(f64 value, f64 low, f64 high) {
  return value != value ? 0 : (T)min(max(value, low), high);
}

// Selectors 0-7 pick a byte, 8-11 the sign of a word, 12 zeros and others ones.
INLINE u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  u32 result = 0;
#pragma clang loop unroll(full)
  for (u32 shift = 0; shift < 32; shift += 8) {
    u32 pick = selectors >> shift & 0xFF;
    u32 byte = (pick & 4 ? high : low) >> 8 * (pick & 3);
    u32 sign = -((pick & 2 ? high : low) >> (15 + 16 * (pick & 1)) & 1);
    u32 chosen = pick < 8 ? byte : pick < 12 ? sign : -(u32)(pick > 12);
    result |= (chosen & 0xFF) << shift;
  }
  return result;
}

using Row = const u32 *;
using Eight = u32 __attribute__((vector_size(32)));
using EightFlags = bool __attribute__((ext_vector_type(8)));

void splat(u32 *d, Row a, Row, Row, u32 lanes) {
  Eight value = Eight{} + *a;
#pragma clang loop unroll(disable)
  for (u32 done = 0; done < lanes; done += 32)
    for (u32 lane = 0; lane < 32; lane += 8)
      store(d + done + lane, value);
}

void splat_pair(u32 *d, Row a, Row, Row, u32 lanes) {
  splat(d, a, a, a, lanes);
  splat(d + lanes, a + 1, a, a, lanes);
}

void unpack(u32 *d, Row mask, Row, Row, u32 lanes) {
#pragma clang loop unroll(disable)
  for (u32 word = 0; word < lanes / 32; ++word) {
    Eight all = Eight{} + mask[word];
    for (u32 lane = 0; lane < 32; lane += 8)
      store(d + 32 * word + lane,
            all >> (Eight{0, 1, 2, 3, 4, 5, 6, 7} + lane) & 1);
  }
}

void pack(u32 *d, Row flags, Row enabled, Row, u32 lanes) {
#pragma clang loop unroll(disable)
  for (u32 word = 0; word < lanes / 32; ++word) {
    u32 mask = 0;
    for (u32 lane = 0; lane < 32; lane += 8) {
      Eight some = load<Eight>(flags + 32 * word + lane) & 1;
      mask |= (u32)bits<u8>(__builtin_convertvector(some, EightFlags)) << lane;
    }
    d[word] = mask & enabled[word];
  }
}

void gather(u32 *d, Row values, Row origins, Row, u32 lanes) {
  u32 taken[MAX_LANES];
  for (u32 lane = 0; lane < lanes; ++lane)
    taken[lane] = values[origins[lane] & (lanes - 1)];
  for (u32 done = 0; done < lanes; done += 32)
    __builtin_memcpy(d + done, taken + done, 128);
}

// Of several senders the last wins. A target past the last lane gets nothing.
void scatter(u32 *d, Row values, Row targets, Row, u32 lanes) {
  u32 received[MAX_LANES + 1] = {};
  for (u32 lane = 0; lane < lanes; ++lane)
    received[min(targets[lane], lanes)] = values[lane];
  memcpy(d, received, 4 * lanes);
}

void read_lane(u32 *d, Row values, Row lane, Row, u32 lanes) {
  *d = values[*lane & (lanes - 1)];
}

// A table has 256 entries.
void look_up(u32 *d, Row indices, Row table, Row, u32 lanes) {
  for (u32 lane = 0; lane < lanes; ++lane)
    d[lane] = table[indices[lane] & 0xFF];
}

} // namespace

#define ONE(name, rule, A, ...)                                                \
  lanewise(name, rule, [](A a) { return __VA_ARGS__; })
#define TWO(name, rule, A, B, ...)                                             \
  lanewise(name, rule, [](A a, B b) { return __VA_ARGS__; })
#define THREE(name, rule, A, B, C, ...)                                        \
  lanewise(name, rule, [](A a, B b, C c) { return __VA_ARGS__; })

// clang-format off
#define INTEGERS(n, U, I)                                                      \
  ONE("move_b" #n, MOVES, U, a),                                               \
  THREE("select_b" #n, MOVES_BY_2, U, U, u32, c ? a : b),                      \
  TWO("add_b" #n, UPWARD, U, U, a + b),                                        \
  TWO("subtract_b" #n, UPWARD, U, U, a - b),                                   \
  TWO("multiply_b" #n, PRODUCT, U, U, a * b),                                  \
  TWO("and_b" #n, AND, U, U, a & b),                                           \
  TWO("or_b" #n, OR, U, U, a | b),                                             \
  TWO("xor_b" #n, XOR, U, U, a ^ b),                                           \
  TWO("shift_left_b" #n, MOVES_BY_1, U, u32, a << (b & (n - 1))),              \
  TWO("shift_right_u" #n, MOVES_BY_1, U, u32, a >> (b & (n - 1))),             \
  TWO("shift_right_i" #n, MOVES_BY_1, I, u32, a >> (b & (n - 1))),             \
  TWO("minimum_u" #n, WHOLE, U, U, min(a, b)),                                 \
  TWO("minimum_i" #n, WHOLE, I, I, min(a, b)),                                 \
  TWO("maximum_u" #n, WHOLE, U, U, max(a, b)),                                 \
  TWO("maximum_i" #n, WHOLE, I, I, max(a, b)),                                 \
  TWO("equal_b" #n, EQUALITY, U, U, a == b),                                   \
  TWO("unequal_b" #n, EQUALITY, U, U, a != b),                                 \
  TWO("less_u" #n, COMPARISON, U, U, a < b),                                   \
  TWO("less_i" #n, COMPARISON, I, I, a < b),                                   \
  TWO("at_most_u" #n, COMPARISON, U, U, a <= b),                               \
  TWO("at_most_i" #n, COMPARISON, I, I, a <= b),                               \
  ONE("count_ones_b" #n, WHOLE, U, __builtin_popcountg(a)),                    \
  ONE("leading_zeros_b" #n, HIGHEST_ONE, U, __builtin_clzg(a, -1)),            \
  ONE("trailing_zeros_b" #n, LOWEST_ONE, U, __builtin_ctzg(a, -1)),            \
  ONE("reverse_b" #n, MOVES, U, __builtin_bitreverse##n(a))

#define FLOATS(F, I)                                                           \
  TWO("add_" #F, WHOLE, F, F, a + b),                                          \
  TWO("subtract_" #F, WHOLE, F, F, a - b),                                     \
  TWO("multiply_" #F, WHOLE, F, F, a * b),                                     \
  TWO("divide_" #F, WHOLE, F, F, a / b),                                       \
  THREE("fma_" #F, WHOLE, F, F, F, __builtin_elementwise_fma(a, b, c)),        \
  ONE("sqrt_" #F, WHOLE, F, __builtin_elementwise_sqrt(a)),                    \
  ONE("floor_" #F, WHOLE, F, __builtin_elementwise_floor(a)),                  \
  ONE("ceil_" #F, WHOLE, F, __builtin_elementwise_ceil(a)),                    \
  ONE("trunc_" #F, WHOLE, F, __builtin_elementwise_trunc(a)),                  \
  ONE("rint_" #F, WHOLE, F, __builtin_elementwise_rint(a)),                    \
  TWO("equal_" #F, COMPARISON, F, F, a == b),                                  \
  TWO("unequal_" #F, COMPARISON, F, F, a != b),                                \
  TWO("less_" #F, COMPARISON, F, F, a < b),                                    \
  TWO("at_most_" #F, COMPARISON, F, F, a <= b),                                \
  TWO("min_number_" #F, WHOLE, F, F, extreme<I, true, false>(a, b)),           \
  TWO("max_number_" #F, WHOLE, F, F, extreme<I, false, false>(a, b)),          \
  TWO("minimum_" #F, WHOLE, F, F, extreme<I, true, true>(a, b)),               \
  TWO("maximum_" #F, WHOLE, F, F, extreme<I, false, true>(a, b)),              \
  ONE("i32_to_" #F, WHOLE, i32, (F)a),                                         \
  ONE("u32_to_" #F, WHOLE, u32, (F)a),                                         \
  ONE(#F "_to_i32", WHOLE, F, saturated<i32>(a, -0x1p31, 0x1p31 - 1)),         \
  ONE(#F "_to_u32", WHOLE, F, saturated<u32>(a, 0, 0x1p32 - 1))

extern const Primitive primitives[] = {
  INTEGERS(32, u32, i32),
  INTEGERS(64, u64, i64),
  FLOATS(f32, i32),
  FLOATS(f64, i64),
  ONE("widen_u32", MOVES, u32, (u64)a),
  ONE("widen_i32", MOVES, i32, (i64)a),
  TWO("join_b32", MOVES, u32, u32, a | (u64)b << 32),
  TWO("join_halves_b32", MOVES, u32, u32, (a & 0xFFFF) | b << 16),
  TWO("replace_low_half_b32", MOVES, u32, u32, (a & ~0xFFFF) | (b & 0xFFFF)),
  THREE("permute_bytes_b32", MOVES_BY_2, u32, u32, u32, permute_bytes(a, b, c)),
  TWO("sum_overflows_i32", COMPARISON, u32, u32, (~(a ^ b) & (a ^ (a + b))) >> 31),
  ONE("f32_to_f64", WHOLE, f32, (f64)a),
  ONE("f64_to_f32", WHOLE, f64, (f32)a),
  ONE("round_to_odd_f64", WHOLE, f64, round_to_odd<i32>((f32)a, a - (f32)a)),
  THREE("fma_to_odd_f32", WHOLE, f32, f32, f32, fma_to_odd(a, b, c)),
  ONE("from_f16_b32", WHOLE, u32, from_f16(a)),
  ONE("to_f16_f32", WHOLE, f32, to_f16(a)),
  ONE("to_bf16_f32", WHOLE, f32, to_bf16(a)),
  TWO("ldexp_f32", WHOLE, f32, i32, (f32)(a * power_of_two(min(max(b, -400), 400)))),
  TWO("ldexp_f64", WHOLE, f64, i32, __builtin_ldexp(a, b)),
  ONE("exp2_f32", WHOLE, f32, exp2_f32(a)),
  ONE("log2_f64", WHOLE, f64, __builtin_log2(a)),
  ONE("sin_f64", WHOLE, f64, __builtin_sin(a)),
  ONE("tanh_f64", WHOLE, f64, __builtin_tanh(a)),
  {"splat_b32", splat, nullptr, MOVES},
  {"splat_b64", splat_pair, nullptr, MOVES},
  {"unpack", unpack, nullptr, MOVES},
  {"pack", pack, nullptr, MOVES_BY_1},
  {"gather", gather, nullptr, MOVES_BY_1},
  {"scatter", scatter, nullptr, MOVES_BY_1},
  {"read_lane", read_lane, nullptr, MOVES_BY_1},
  {"look_up", look_up, nullptr, WHOLE},
  {},
};
// clang-format on

EXPORT const Primitive *list_primitives() { return primitives; }
