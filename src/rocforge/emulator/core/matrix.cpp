// The product of two 16-row tiles that are spread over a wave's 32 lanes.
//
// Lane L holds row L % 16 of A and column L % 16 of B. Row v of the result has
// the element of row 8 * (L / 16) + v and column L % 16.

#include "floats.h"
#include "machine.h"

namespace {

constexpr u32 MAX_DEPTH = 128;
using Line = f32[16]; // one k, for every row of A or column of B
using Half = f32 __attribute__((vector_size(32)));

INLINE u32 code_at(const u32 *rows, u32 lane, u32 element, u32 bits) {
  u32 row = element * bits / 32, shift = element * bits % 32;
  u32 code = rows[32 * row + lane] >> shift;
  if (shift + bits > 32)
    code |= rows[32 * (row + 1) + lane] << (32 - shift);
  return code & ((1u << bits) - 1);
}

// The k of an element in the first half of the wave. The other is `run` later.
INLINE u32 depth_of(u32 element, u32 run) { return element + (element & -run); }

template <class Decode>
INLINE void unpack_with(Line *__restrict lines, const Factor &factor, u32 depth,
                        Decode decode) {
  for (u32 element = 0, run = factor.run; element < depth / 2; ++element) {
    u32 k = depth_of(element, run);
    for (u32 half = 0; half < 2; ++half)
#pragma clang loop vectorize(assume_safety) unroll(disable)
      for (u32 i = 0; i < 16; ++i)
        lines[k + half * run][i] = decode(element, 16 * half + i);
  }
}

// A dword holds two elements, which go to lines that follow each other.
INLINE void unpack_f16(Line *__restrict lines, const u32 *rows, u32 depth,
                       u32 run) {
  for (u32 element = 0; element < depth / 2; element += 2)
    for (u32 lane = 0; lane < 32; lane += 8) {
      f32 *line = lines[depth_of(element, run) + lane / 16 * run] + lane % 16;
      const u32 *pairs = rows + 16 * element + lane;
#ifdef __F16C__
      using Codes = _Float16 __attribute__((vector_size(32)));
      Codes both = load<Codes>(pairs);
      auto low = __builtin_shufflevector(both, both, 0, 2, 4, 6, 8, 10, 12, 14);
      auto high =
          __builtin_shufflevector(both, both, 1, 3, 5, 7, 9, 11, 13, 15);
      store(line, __builtin_convertvector(low, Half));
      store(line + 16, __builtin_convertvector(high, Half));
#else
      for (u32 i = 0; i < 8; ++i)
        line[i] = from_f16(pairs[i]), line[16 + i] = from_f16(pairs[i] >> 16);
#endif
    }
}

void unpack_factor(Wave &wave, const Factor &factor, u32 depth, Line *lines) {
  const u32 *rows = wave.at(factor.slot);
  const f32 *values = (const f32 *)factor.values;
  auto half_word = [&](u32 element, u32 lane) {
    return (rows + 32 * (element / 2))[(usize)lane] >> 16 * (element % 2);
  };
  if (factor.is_f16)
    unpack_f16(lines, rows, depth, factor.run);
  else if (factor.bits == 16)
    unpack_with(lines, factor, depth, [&](u32 element, u32 lane) {
      return bits<f32>(half_word(element, lane) << 16);
    });
  else if (factor.bits == 32)
    unpack_with(lines, factor, depth, [&](u32 element, u32 lane) {
      return bits<f32>(rows[32 * element + lane]);
    });
  else
    unpack_with(lines, factor, depth,
                [&, bits = (u32)factor.bits](u32 element, u32 lane) {
                  return values[code_at(rows, lane, element, bits)];
                });
}

// Two bits say which of four places along K each stored element has. The halves
// of the wave hold the indices of 16 stored elements in turn.
void expand(Wave &wave, const Matrix &matrix, Line *lines) {
  Line stored[MAX_DEPTH / 2];
  unpack_factor(wave, matrix.a, matrix.depth / 2, stored);
  memset(lines, 0, matrix.depth * sizeof(Line));
  const u32 *indices = wave.at(matrix.indices);
  for (u32 k = 0; k < matrix.depth / 2; ++k)
    for (u32 row = 0; row < 16; ++row) {
      u32 place = indices[k / 16 * 16 + row] >> 2 * (k % 16) & 3;
      lines[k / 2 * 4 + place][row] = stored[k][row];
    }
}

INLINE f32 *line_of(f32 *result, u32 row) {
  return result + 32 * (row % 8) + 16 * (row / 8);
}

// Products of narrow formats are exact, so fusing changes nothing but the time.
INLINE Half multiply_add(Half a, Half b, Half c) {
#if defined __FMA__ || defined __aarch64__
  return __builtin_elementwise_fma(a, b, c);
#else
  return a * b + c;
#endif
}

void sum_products(f32 *result, const Line *a, const Line *b, u32 depth) {
  for (u32 top = 0; top < 16; top += 4) {
    Half sums[4][2];
    for (auto &sum : sums)
      sum[0] = sum[1] = -Half{};
#pragma clang loop unroll_count(2)
    for (u32 k = 0; k < depth; ++k) {
      Half left = load<Half>(b[k]), right = load<Half>(b[k] + 8);
      for (u32 i = 0; i < 4; ++i) {
        Half factor = a[k][top + i] - Half{};
        sums[i][0] = multiply_add(factor, left, sums[i][0]);
        sums[i][1] = multiply_add(factor, right, sums[i][1]);
      }
    }
    for (u32 i = 0; i < 4; ++i) {
      store(line_of(result, top + i), sums[i][0]);
      store(line_of(result, top + i) + 8, sums[i][1]);
    }
  }
}

// In f64: for blocks with scales, and for f32, whose products are not exact.
void sum_blocks(Wave &wave, const Matrix &matrix, f32 *result, const Line *a,
                const Line *b) {
  f64 totals[16][16] = {};
  bool is_scaled = matrix.block;
  u32 step = is_scaled ? matrix.block : 1;
  for (u32 block = 0; block < matrix.depth / step; ++block) {
    f64 scales[2][16];
    f32 sums[256];
    for (u32 side = 0; side < 2; ++side) {
      const Factor &factor = side ? matrix.b : matrix.a;
      for (u32 i = 0; i < 16; ++i)
        scales[side][i] =
            is_scaled
                ? ((const f32 *)factor.scale_values)[code_at(
                      wave.at(factor.scales), factor.scale_lane + i, block, 8)]
                : (side ? b : a)[block][i];
    }
    if (is_scaled)
      sum_products(sums, a + block * step, b + block * step, step);
    for (u32 row = 0; row < 16; ++row)
      for (u32 i = 0; i < 16; ++i)
        totals[row][i] += scales[0][row] * scales[1][i] *
                          (is_scaled ? line_of(sums, row)[i] : 1);
  }
  for (u32 row = 0; row < 16; ++row)
    for (u32 i = 0; i < 16; ++i)
      line_of(result, row)[i] = totals[row][i];
}

// The rows of A, or the columns of B, that have an undefined element.
u32 undefined_lines(Wave &wave, u32 first, u32 count, Mask lanes, u32 &origin) {
  Mask undefined = 0;
  for (u32 slot = first; slot < first + count; ++slot)
    if (Mask some = wave.conditions[slot] ? use(wave, slot, lanes) : 0) {
      undefined |= some;
      origin = wave.states[slot].origin ?: wave.now.address;
    }
  return (undefined | undefined >> 16) & 0xFFFF;
}

} // namespace

// Whether it has added C too, and so the additions that follow must be skipped.
bool multiply(Wave &wave, const Matrix &matrix) {
  u32 depth = matrix.depth, undefined[2], origin = 0;
  for (u32 side = 0; side < 2; ++side) {
    const Factor &factor = side ? matrix.b : matrix.a;
    bool is_sparse = !side && matrix.indices;
    u32 count = depth * factor.bits / (is_sparse ? 128 : 64);
    undefined[side] =
        undefined_lines(wave, factor.slot, count, wave.all, origin);
    if (is_sparse)
      undefined[side] |=
          undefined_lines(wave, matrix.indices, depth / 64, wave.all, origin);
    if (matrix.block)
      undefined[side] |=
          undefined_lines(wave, factor.scales, depth / matrix.block / 4,
                          0xFFFFull << factor.scale_lane, origin);
  }
  alignas(32) Line a[MAX_DEPTH], b[MAX_DEPTH];
  if (matrix.indices)
    expand(wave, matrix, a);
  else
    unpack_factor(wave, matrix.a, depth, a);
  unpack_factor(wave, matrix.b, depth, b);
  f32 *result = (f32 *)wave.at(matrix.result);
  if (matrix.block || matrix.a.bits == 32)
    sum_blocks(wave, matrix, result, a, b);
  else
    sum_products(result, a, b, depth);

  bool is_spoilt = undefined[0] | undefined[1];
  auto is_plain = [&](u32 first) {
    return !load<u64>(wave.conditions + first);
  };
  if (!is_spoilt && matrix.sum && is_plain(matrix.addend) &&
      is_plain(matrix.sum)) {
    const f32 *addend = (f32 *)wave.at(matrix.addend);
    f32 *sum = (f32 *)wave.at(matrix.sum);
    for (u32 i = 0; i < 32 * Layout::TILE_ROWS; i += 8)
      store(sum + i, load<Half>(result + i) + load<Half>(addend + i));
    return true;
  }
  if (!is_spoilt && is_plain(matrix.result))
    return false;
  for (u32 v = 0; v < 8; ++v) {
    u32 shadow[32];
    for (u32 lane = 0; lane < 32; ++lane)
      shadow[lane] =
          -((undefined[0] >> (lane / 16 * 8 + v) | undefined[1] >> lane % 16) &
            1);
    write_shadow(wave, matrix.result + v, wave.all,
                 is_spoilt ? shadow : nullptr, origin);
  }
  return false;
}
