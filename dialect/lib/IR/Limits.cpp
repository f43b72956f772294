//===- Limits.cpp - What a descriptor can express -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/IR/Limits.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::tdm;

/// Whether `type` is in `space`, which AMDGPU also spells as `number`.
static bool isInSpace(MemRefType type, gpu::AddressSpace space,
                      unsigned number) {
  Attribute actual = type.getMemorySpace();
  if (auto integer = dyn_cast_if_present<IntegerAttr>(actual))
    return integer.getValue() == number;
  auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(actual);
  return named && named.getValue() == space;
}

bool tdm::isInGlobalMemory(MemRefType type) {
  return !type.getMemorySpace() ||
         isInSpace(type, gpu::AddressSpace::Global, 1);
}

bool tdm::isInLds(MemRefType type) {
  return isInSpace(type, gpu::AddressSpace::Workgroup, 3);
}

static LogicalResult verifyRange(Operation *op, const Field &field,
                                 StringRef meaning, int64_t value, int64_t min,
                                 int64_t max) {
  if (ShapedType::isDynamic(value) || (min <= value && value <= max))
    return success();
  return op->emitOpError() << meaning << " " << value << " does not fit "
                           << field.name << ", which holds " << min << " to "
                           << max;
}

LogicalResult tdm::verifyField(Operation *op, const Field &field,
                               StringRef meaning, int64_t value, int64_t min) {
  return verifyRange(op, field, meaning, value, min, field.max());
}

LogicalResult tdm::verifyTensorShape(Operation *op, ArrayRef<int64_t> extents,
                                     ArrayRef<int64_t> strides) {
  if (extents.empty() || extents.size() > kMaxRank)
    return op->emitOpError("tensor must have rank 1 to ")
           << kMaxRank << ", not " << extents.size();
  for (auto [field, extent] :
       llvm::zip(field::kTensorDim, llvm::reverse(extents)))
    if (failed(verifyField(op, field, "tensor extent", extent)))
      return failure();

  if (strides.empty() || strides.back() != 1)
    return op->emitOpError("tensor must have a static innermost stride of 1");
  ArrayRef<int64_t> outer = strides.drop_back();
  for (auto [field, stride] : llvm::zip(field::kStride, llvm::reverse(outer)))
    if (failed(verifyField(op, field, "tensor stride", stride)))
      return failure();
  return success();
}

LogicalResult tdm::verifyTensor(Operation *op, MemRefType type) {
  if (!isInGlobalMemory(type))
    return op->emitOpError("tensor must be in global memory");

  Type element = type.getElementType();
  if (!element.isIntOrFloat() ||
      !llvm::is_contained({8u, 16u, 32u, 64u}, element.getIntOrFloatBitWidth()))
    return op->emitOpError("element type ")
           << element << " does not fit " << field::kDataSize.name
           << ", which holds integers and floats of 8, 16, 32 or 64 bits";
  return verifyTensorShape(op, type.getShape(),
                           type.getStridesAndOffset().first);
}

LogicalResult tdm::verifyTileShape(Operation *op, ArrayRef<int64_t> tile) {
  if (ShapedType::isDynamicShape(tile))
    return op->emitOpError("tile must have a static shape");
  for (auto [field, extent] : llvm::zip(field::kTileDim, llvm::reverse(tile)))
    if (failed(verifyField(op, field, "tile extent", extent, /*min=*/1)))
      return failure();
  return success();
}

LogicalResult tdm::verifyPadding(Operation *op, Padding padding,
                                 int64_t elementBytes, int64_t columns) {
  // The number of dwords, or 0, which no field holds, if it is not whole.
  auto toDwords = [&](int64_t elements) -> int64_t {
    if (elements < 0 || elements > INT32_MAX || elements * elementBytes % 4)
      return 0;
    return elements * elementBytes / 4;
  };
  auto refuse = [&](StringRef meaning, int64_t elements, const Field &field) {
    return op->emitOpError()
           << meaning << " of " << elements << " " << elementBytes
           << "-byte elements does not fit " << field.name << ", which holds ";
  };

  int64_t interval = toDwords(padding.interval);
  int64_t maxInterval = 2 << field::kPadInterval.max();
  if (!llvm::isPowerOf2_64(interval) || interval < 2 || interval > maxInterval)
    return refuse("interval", padding.interval, field::kPadInterval)
           << "a power of two from 8 to " << 4 * maxInterval << " bytes";

  int64_t amount = toDwords(padding.amount);
  int64_t maxAmount = field::kPadAmount.max() + 1;
  if (amount < 1 || amount > maxAmount)
    return refuse("gap", padding.amount, field::kPadAmount)
           << "a multiple of 4 from 4 to " << 4 * maxAmount << " bytes";

  if (!toDwords(columns))
    return refuse("row", columns, field::kTileDim[0])
           << "a multiple of 4 bytes in a padded tile";
  return success();
}

LogicalResult tdm::verifyIteration(Operation *op, int64_t rank, bool isPadded,
                                   int64_t passes, int64_t ldsIncrement,
                                   int64_t globalIncrement) {
  if (rank != 2 && rank != 3)
    return op->emitOpError() << field::kIterateEnable.name
                             << " needs a tensor of rank 2 or 3, not " << rank;
  // Accounts differ on whether the interval restarts with each pass.
  if (isPadded)
    return op->emitOpError()
           << field::kIterateEnable.name << " cannot be combined with "
           << field::kPadEnable.name
           << "; leave the gap between passes instead";
  return success(succeeded(verifyRange(op, field::kIterateCount, "pass count",
                                       passes, 1, kMaxPasses)) &&
                 succeeded(verifyField(op, field::kLdsIncrement,
                                       "LDS increment", ldsIncrement)) &&
                 succeeded(verifyField(op, field::kGlobalIncrement,
                                       "global increment", globalIncrement)));
}

LogicalResult tdm::verifyGather(Operation *op, VectorType rows,
                                ArrayRef<int64_t> tile) {
  if (tile.size() != 2)
    return op->emitOpError()
           << field::kGatherMode.name << " needs a tensor of rank 2, not "
           << tile.size();
  int64_t count = rows.getNumElements(), width = rows.getElementTypeBitWidth();
  int64_t limit = 2 * field::kGatherGroupBits / width;
  if (count > limit)
    return op->emitOpError()
           << count << " row indices do not fit " << field::kGatherMode.name
           << ", which holds " << limit << " of " << width << " bits";
  if (count != tile.front())
    return op->emitOpError("tile must have a row for each of the ")
           << count << " indices, not " << tile.front();
  return success();
}

LogicalResult tdm::verifyBarrier(Operation *op, MemRefType type) {
  if (isInLds(type) && type.getElementType().isInteger(64) &&
      llvm::all_of(type.getShape(), [](int64_t size) { return size == 1; }))
    return success();
  return op->emitOpError("barrier must be one i64 in workgroup memory, not ")
         << type;
}

FailureOr<std::optional<Padding>> tdm::inferPadding(Operation *op,
                                                    ArrayRef<int64_t> tile,
                                                    ArrayRef<int64_t> strides) {
  std::optional<Padding> padding;
  int64_t span = 1; // Of the dimensions so far, with their gaps.
  for (auto [extent, stride] : llvm::reverse(llvm::zip_equal(tile, strides))) {
    if (extent == 1)
      continue;
    if (stride < span || (span == 1 && stride != 1 && tile.back() != 1))
      return op->emitOpError("tile must be row-major, with static strides and "
                             "an innermost stride of 1");
    if (stride > span && padding)
      return op->emitOpError("tile has a second gap in its strides, but ")
             << field::kPadInterval.name << " describes one";
    if (stride > span)
      padding = Padding{span, stride - span};
    if (llvm::MulOverflow(stride, extent, span))
      return op->emitOpError("tile spans more than 2^63 elements");
  }
  return padding;
}
