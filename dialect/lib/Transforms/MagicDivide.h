//===- MagicDivide.h - Division by a multiply and a shift -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_MAGICDIVIDE_H
#define TDM_TRANSFORMS_MAGICDIVIDE_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"
#include <optional>

namespace mlir::tdm {

/// Stands for `x * multiplier >> shift`.
struct MagicDivide {
  int64_t multiplier;
  int64_t shift;
};

/// Finds the least shift that divides every x below `limit` by `divisor`, with
/// a product that fits a signed dword. Every x is tried, so nothing rests on a
/// bound of the rounding error.
inline std::optional<MagicDivide> findMagicDivide(int64_t divisor,
                                                  int64_t limit) {
  if (llvm::isPowerOf2_64(divisor))
    return MagicDivide{1, llvm::Log2_64(divisor)};
  for (int64_t shift = 1; shift < 32; ++shift) {
    int64_t multiplier = llvm::divideCeil(int64_t{1} << shift, divisor);
    auto isExact = [&](int64_t x) {
      return x * multiplier >> shift == x / divisor;
    };
    if (llvm::isInt<32>(multiplier * (limit - 1)) &&
        llvm::all_of(llvm::seq(limit), isExact))
      return MagicDivide{multiplier, shift};
  }
  return std::nullopt;
}

} // namespace mlir::tdm

#endif // TDM_TRANSFORMS_MAGICDIVIDE_H
