//===- DescriptorLayout.h - Bits of a TDM descriptor ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_DESCRIPTORLAYOUT_H
#define TDM_IR_DESCRIPTORLAYOUT_H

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

inline constexpr int64_t kMaxRank = 5;

namespace field {
inline constexpr Field kCount{"count", 0, 0, 2};
inline constexpr Field kGatherIndexSize{"gather_index_size", 0, 30, 1};
inline constexpr Field kGatherMode{"gather_mode", 0, 31, 1};
inline constexpr Field kLdsAddr{"lds_addr", 0, 32, 32};
inline constexpr Field kGlobalAddr{"global_addr", 0, 64, 57};
inline constexpr Field kType{"type", 0, 126, 2};

inline constexpr Field kWorkgroupMask{"workgroup_mask", 1, 0, 16};
inline constexpr Field kDataSize{"data_size", 1, 16, 2};
inline constexpr Field kBarrierEnable{"atomic_barrier_enable", 1, 18, 1};
inline constexpr Field kIterateEnable{"iterate_enable", 1, 19, 1};
inline constexpr Field kPadEnable{"pad_enable", 1, 20, 1};
inline constexpr Field kEarlyTimeout{"early_timeout", 1, 21, 1};
inline constexpr Field kPadInterval{"pad_interval", 1, 22, 3};
inline constexpr Field kPadAmount{"pad_amount", 1, 25, 7};
inline constexpr Field kBarrierAddress{"atomic_barrier_address", 1, 32, 16};

/// Elements that remain from the tile's start, innermost dimension first.
inline constexpr Field kTensorDim[] = {{"tensor_dim0", 1, 48, 32},
                                       {"tensor_dim1", 1, 80, 32},
                                       {"tensor_dim2", 2, 0, 32},
                                       {"tensor_dim3", 2, 32, 32},
                                       {"tensor_dim4", 3, 48, 32}};

inline constexpr Field kTileDim[] = {{"tile_dim0", 1, 112, 16},
                                     {"tile_dim1", 1, 128, 16},
                                     {"tile_dim2", 1, 144, 16},
                                     {"tile_dim3", 2, 112, 16},
                                     {"tile_dim4", 3, 80, 16}};

/// Entry k is the stride of dimension k + 1, as that of dimension 0 is 1.
inline constexpr Field kStride[] = {{"tensor_dim0_stride", 1, 160, 48},
                                    {"tensor_dim1_stride", 1, 208, 48},
                                    {"tensor_dim2_stride", 2, 64, 48},
                                    {"tensor_dim3_stride", 3, 0, 48}};

/// Iteration takes over the fields of dimension 3.
inline constexpr Field kLdsIncrement{"lds_addr_increment", 2, 32, 32};
inline constexpr Field kGlobalIncrement{"global_addr_increment", 2, 64, 48};
inline constexpr Field kIterateCount{"iterate_count", 2, 112, 16};

/// Gather takes over groups 2 and 3 for its row indices.
inline constexpr unsigned kGatherGroupBits = 128;
constexpr Field gatherIndex(unsigned position, unsigned width) {
  unsigned bit = position * width;
  return {"row index", 2 + bit / kGatherGroupBits, bit % kGatherGroupBits,
          width};
}
} // namespace field

/// What `count` and `type` hold in every descriptor that moves data.
inline constexpr int64_t kValidCount = 1;
inline constexpr int64_t kDescriptorType = 2;

/// `iterate_count` has room for more, but the hardware does not.
inline constexpr int64_t kMaxPasses = 256;

} // namespace mlir::tdm

#endif // TDM_IR_DESCRIPTORLAYOUT_H
