// The float operations that C++ lacks, written so that loops of them vectorise.

#pragma once

#include "support.h"

#ifdef __F16C__
INLINE f32 from_f16(u32 code) { return bits<_Float16>((u16)code); }
INLINE u32 to_f16(f32 value) { return bits<u16>((_Float16)value); }
#else
INLINE f32 from_f16(u32 code) {
  u32 size = (code & 0x7FFF) << 13;
  u32 finite = bits<u32>(bits<f32>(size) * 0x1p112f);
  u32 special = size | 0x7F800000 | (size > 0x0F800000) << 22;
  return bits<f32>((size >= 0x0F800000 ? special : finite) | (code & 0x8000)
                                                                 << 16);
}
INLINE u32 to_f16(f32 value) {
  u32 size = bits<u32>(value) & 0x7FFFFFFF;
  u32 normal = (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
  u32 denormal = bits<u32>(bits<f32>(size) + 0.5f) - bits<u32>(0.5f);
  u32 code = size < 0x38800000 ? denormal : min(normal, 0x7C00u);
  code = size > 0x7F800000 ? 0x7E00 | (size >> 13 & 0x3FF) : code;
  return code | (bits<u32>(value) >> 16 & 0x8000);
}
#endif

INLINE u32 to_bf16(f32 value) {
  u32 all = bits<u32>(value);
  return (value != value ? all | 0x400000 : all + 0x7FFF + (all >> 16 & 1)) >>
         16;
}

// Records in the last bit that `error` was lost, so that a second rounding is
// right.
template <class Bits, class F>
INLINE F round_to_odd(F rounded, f64 error) {
  bool is_inexact = __builtin_fabs(error) > 0;
  bool went_outward = (bits<i64>(error) < 0) != (bits<Bits>(rounded) < 0);
  return bits<F>((bits<Bits>(rounded) - (is_inexact & went_outward)) |
                 is_inexact);
}

INLINE f64 fma_to_odd(f32 a, f32 b, f32 c) {
  f64 product = (f64)a * b, sum = product + c, from_c = sum - product;
  return round_to_odd<i64>(sum, (product - (sum - from_c)) + (c - from_c));
}

INLINE f64 power_of_two(i32 exponent) {
  return bits<f64>((u64)(exponent + 1023) << 52);
}

// A Taylor series, whose error is far below an f32's last bit.
INLINE f32 exp2_f32(f32 x) {
  f32 held = x > -200 ? min(x, 200.f) : -200;
  i32 whole = (i32)(held + 200.5f) - 200;
  f64 t = ((f64)held - whole) * 0.6931471805599453, sum = 1. / 3628800;
  constexpr f64 terms[] = {1. / 362880, 1. / 40320, 1. / 5040, 1. / 720,
                           1. / 120,    1. / 24,    1. / 6,    1. / 2,
                           1,           1};
#pragma clang loop unroll(full)
  for (f64 term : terms)
    sum = sum * t + term;
  return x != x ? x + x : (f32)(sum * power_of_two(whole));
}

// A minimum or maximum in which -0 is less than +0, and a NaN wins or loses.
template <class Bits, bool wants_least, bool wants_nan, class F>
INLINE F extreme(F a, F b) {
  Bits x = bits<Bits>(a), y = bits<Bits>(b);
  bool takes_a = (wants_least ? a < b : a > b) | (wants_nan ? a != a : b != b);
  return bits<F>(a == b ? (wants_least ? x | y : x & y) : takes_a ? x : y);
}
