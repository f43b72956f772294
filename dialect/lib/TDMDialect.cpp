//===- TDMDialect.cpp - TDM dialect and its verifiers ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/TDMDialect.h"

#include "TDM/DescriptorLayout.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tdm;

#include "TDM/TDMOpsDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "TDM/TDMOpsTypes.cpp.inc"

#define GET_OP_CLASSES
#include "TDM/TDMOps.cpp.inc"

void TDMDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "TDM/TDMOpsTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "TDM/TDMOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// MakeDescriptorOp
//===----------------------------------------------------------------------===//

/// Whether `type` is in `space`, which AMDGPU also spells as `number`.
static bool isInSpace(MemRefType type, gpu::AddressSpace space,
                      unsigned number) {
  Attribute actual = type.getMemorySpace();
  if (auto integer = dyn_cast_if_present<IntegerAttr>(actual))
    return integer.getValue() == number;
  auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(actual);
  return named && named.getValue() == space;
}

/// Checks that `value`, unless it is dynamic, fits in `field`.
static LogicalResult verifyField(Operation *op, const Field &field,
                                 StringRef meaning, int64_t value,
                                 int64_t min = 0) {
  if (ShapedType::isDynamic(value) || (min <= value && value <= field.max()))
    return success();
  return op->emitOpError() << meaning << " " << value << " does not fit "
                           << field.name << ", which holds " << min << " to "
                           << field.max();
}

static LogicalResult verifyTensor(Operation *op, MemRefType type) {
  if (type.getMemorySpace() && !isInSpace(type, gpu::AddressSpace::Global, 1))
    return op->emitOpError("tensor must be in global memory");
  if (type.getRank() != 2)
    return op->emitOpError("tensor must have rank 2, not ") << type.getRank();

  Type element = type.getElementType();
  if (!element.isIntOrFloat() ||
      !llvm::is_contained({8u, 16u, 32u, 64u}, element.getIntOrFloatBitWidth()))
    return op->emitOpError("element type ")
           << element << " does not fit " << field::kDataSize.name
           << ", which holds integers and floats of 8, 16, 32 or 64 bits";

  for (auto [field, extent] :
       llvm::zip(field::kTensorDim, llvm::reverse(type.getShape())))
    if (failed(verifyField(op, field, "tensor extent", extent)))
      return failure();

  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  if (strides.pop_back_val() != 1)
    return op->emitOpError("tensor must have a static innermost stride of 1");
  for (auto [field, stride] : llvm::zip(field::kStride, llvm::reverse(strides)))
    if (failed(verifyField(op, field, "tensor stride", stride)))
      return failure();
  return success();
}

static LogicalResult verifyTile(Operation *op, MemRefType type, int64_t rank) {
  if (!isInSpace(type, gpu::AddressSpace::Workgroup, 3))
    return op->emitOpError("tile must be in workgroup memory");
  if (type.getRank() != rank)
    return op->emitOpError("tile must have the tensor's rank of ")
           << rank << ", not " << type.getRank();
  if (!type.hasStaticShape())
    return op->emitOpError("tile must have a static shape");

  for (auto [field, extent] :
       llvm::zip(field::kTileDim, llvm::reverse(type.getShape())))
    if (failed(verifyField(op, field, "tile extent", extent, /*min=*/1)))
      return failure();

  if (!type.areTrailingDimsContiguous(rank))
    return op->emitOpError("tile must be contiguous and row-major");
  return success();
}

LogicalResult MakeDescriptorOp::verify() {
  MemRefType tensor = getTensor().getType();
  if (failed(verifyTensor(*this, tensor)) ||
      failed(verifyTile(*this, getTile().getType(), tensor.getRank())) ||
      failed(verifyListOfOperandsOrIntegers(*this, "offset", tensor.getRank(),
                                            getStaticOffsets(), getOffsets())))
    return failure();

  // The hardware checks no lower bound, so such a tile would not be clipped.
  for (int64_t offset : getStaticOffsets())
    if (ShapedType::isStatic(offset) && offset < 0)
      return emitOpError("offset must be at least 0, not ") << offset;
  return success();
}

//===----------------------------------------------------------------------===//
// WaitOp
//===----------------------------------------------------------------------===//

LogicalResult WaitOp::verify() {
  constexpr unsigned kMaxPending = 63;
  if (getCount() > kMaxPending)
    return emitOpError("count ")
           << getCountAttr().getInt()
           << " does not fit TENSORcnt, which holds 0 to " << kMaxPending;
  return success();
}
