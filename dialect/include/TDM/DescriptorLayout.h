//===- DescriptorLayout.h - Bits of a TDM descriptor ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_DESCRIPTORLAYOUT_H
#define TDM_DESCRIPTORLAYOUT_H

#include "llvm/ADT/StringRef.h"
#include <cstdint>

namespace mlir::tdm {

/// A descriptor is four groups of dwords, each one little-endian integer.
inline constexpr unsigned kGroupDwords[] = {4, 8, 4, 4};

/// A run of bits in a group. The verifiers take their limits from the same
/// table that the lowering packs by.
struct Field {
  llvm::StringLiteral name;
  unsigned group;
  unsigned lowBit;
  unsigned width;

  constexpr int64_t max() const { return (int64_t{1} << width) - 1; }
};

namespace field {
inline constexpr Field kCount{"count", 0, 0, 2};
inline constexpr Field kLdsAddr{"lds_addr", 0, 32, 32};
inline constexpr Field kGlobalAddr{"global_addr", 0, 64, 57};
inline constexpr Field kType{"type", 0, 126, 2};
inline constexpr Field kDataSize{"data_size", 1, 16, 2};

/// Elements that remain from the tile's start, innermost dimension first.
inline constexpr Field kTensorDim[] = {{"tensor_dim0", 1, 48, 32},
                                       {"tensor_dim1", 1, 80, 32}};

inline constexpr Field kTileDim[] = {{"tile_dim0", 1, 112, 16},
                                     {"tile_dim1", 1, 128, 16}};

/// Entry k is the stride of dimension k + 1, as that of dimension 0 is 1.
inline constexpr Field kStride[] = {{"tensor_dim0_stride", 1, 160, 48}};
} // namespace field

/// What `count` and `type` hold in every descriptor that moves data.
inline constexpr int64_t kValidCount = 1;
inline constexpr int64_t kDescriptorType = 2;

} // namespace mlir::tdm

#endif // TDM_DESCRIPTORLAYOUT_H
