//===- AtomOps.cpp - Operations for tiled atoms ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/IR/AtomOps.h"

#include "TDM/IR/AtomSyntax.h"
#include "TDM/IR/Limits.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace mlir::tdm;

#define GET_OP_CLASSES
#include "TDM/IR/AtomOps.cpp.inc"

void TDMDialect::registerAtomOps() {
  addOperations<
#define GET_OP_LIST
#include "TDM/IR/AtomOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Making atoms
//===----------------------------------------------------------------------===//

template <typename Adaptor>
static LogicalResult
inferAtomTypes(MLIRContext *context, std::optional<Location> loc, Adaptor op,
               bool isStore, SmallVectorImpl<Type> &types) {
  auto tensor = dyn_cast<MemRefType>(op.getTensor().getType());
  if (!tensor || !op.getLdsLayoutAttr() || !op.getTilerAttr())
    return emitOptionalError(loc, "needs a memref, an LDS layout and a tiler");

  // The parser infers types before it fills in the defaults.
  auto valueOr = [](IntegerAttr option, int64_t otherwise) {
    return option ? option.getInt() : otherwise;
  };
  auto atom = AtomType::getChecked(
      [&] { return loc ? emitError(*loc) : InFlightDiagnostic(); }, context,
      isStore, tensor, op.getLdsLayoutAttr(), op.getTilerAttr(),
      valueOr(op.getNumWarpsAttr(), 1), op.getAtomicBarrier(),
      valueOr(op.getCacheModifierAttr(), 0),
      op.getInternalType().value_or(Type()));
  if (!atom)
    return failure();
  types.append({atom, CoordsType::get(context, tensor.getShape())});
  return success();
}

LogicalResult
MakeTiledLoadAtomOp::inferReturnTypes(MLIRContext *context,
                                      std::optional<Location> loc, Adaptor op,
                                      SmallVectorImpl<Type> &types) {
  return inferAtomTypes(context, loc, op, /*isStore=*/false, types);
}

LogicalResult
MakeTiledStoreAtomOp::inferReturnTypes(MLIRContext *context,
                                       std::optional<Location> loc, Adaptor op,
                                       SmallVectorImpl<Type> &types) {
  return inferAtomTypes(context, loc, op, /*isStore=*/true, types);
}

LogicalResult MakeAtomOp::verify() {
  AtomGeometry geometry = getAtom().getType().getGeometry();
  size_t extents = geometry.countDynamicExtents();
  size_t strides = geometry.countDynamicStrides();
  if (getExtents().size() != extents || getStrides().size() != strides)
    return emitOpError("needs ")
           << extents << " dynamic extents and " << strides
           << " dynamic strides, not " << getExtents().size() << " and "
           << getStrides().size();
  return success();
}

//===----------------------------------------------------------------------===//
// SetAtomStateOp
//===----------------------------------------------------------------------===//

/// Checks that there is no flag, or one for each of `count` modes or axes.
static LogicalResult verifyFlags(Operation *op, StringRef name, StringRef unit,
                                 std::optional<ArrayRef<int64_t>> flags,
                                 ValueRange dynamic, size_t count) {
  if (!flags)
    return verifyListOfOperandsOrIntegers(op, name, 0, {}, dynamic);
  if (flags->size() != count)
    return op->emitOpError() << name << " needs one flag for each " << unit
                             << ": " << count << ", not " << flags->size();
  return verifyListOfOperandsOrIntegers(op, name, count, *flags, dynamic);
}

LogicalResult SetAtomStateOp::verify() {
  AtomType type = getAtom().getType();
  if (getStaticBoundaryCheck() && getStaticBoundaryCheckAxes())
    return emitOpError("takes boundary_check or boundary_check_axes, not both");

  if (failed(verifyFlags(*this, "boundary_check", "mode",
                         getStaticBoundaryCheck(), getBoundaryCheck(),
                         type.getTensor().getRank())) ||
      failed(verifyFlags(*this, "boundary_check_axes", "axis",
                         getStaticBoundaryCheckAxes(), getBoundaryCheckAxes(),
                         type.getGeometry().axes.size())))
    return failure();

  if (type.getIsStore() && (getWorkgroupMask() || getEarlyTimeout()))
    return emitOpError("a store atom has no ")
           << (getWorkgroupMask() ? "workgroup_mask" : "early_timeout");
  if (!getAtomicBarrierAddr())
    return success();
  if (!type.getAtomicBarrier())
    return emitOpError(
        "an atom made without atomic_barrier has no atomic_barrier_addr");
  return verifyBarrier(*this, getAtomicBarrierAddr().getType());
}

//===----------------------------------------------------------------------===//
// TileAtOp
//===----------------------------------------------------------------------===//

static SmallVector<int64_t> getTileShape(ArrayRef<int64_t> tiler, size_t rank) {
  SmallVector<int64_t> shape(tiler);
  shape.resize(rank, 1);
  return shape;
}

LogicalResult TileAtOp::inferReturnTypes(MLIRContext *context,
                                         std::optional<Location> loc,
                                         Adaptor op,
                                         SmallVectorImpl<Type> &types) {
  auto coords = dyn_cast<CoordsType>(op.getCoords().getType());
  if (!coords || !op.getTilerAttr())
    return emitOptionalError(loc, "needs a coordinate tensor and a tiler");
  size_t rank = coords.getShape().size();
  if (op.getTiler().size() > rank)
    return emitOptionalError(loc, "tiler has ", op.getTiler().size(),
                             " modes, but the tensor only ", rank);
  for (int64_t size : op.getTiler())
    if (size < 1)
      return emitOptionalError(loc, "tiler must be static and at least 1, not ",
                               size);
  types.push_back(CoordsType::get(context, getTileShape(op.getTiler(), rank)));
  return success();
}

LogicalResult TileAtOp::verify() {
  for (int64_t offset : getStaticOffsets())
    if (ShapedType::isStatic(offset) && (offset < 0 || offset > INT32_MAX))
      return emitOpError("offset must be 0 to ")
             << INT32_MAX << ", not " << offset;
  return verifyListOfOperandsOrIntegers(*this, "offset",
                                        getCoords().getType().getShape().size(),
                                        getStaticOffsets(), getOffsets());
}

//===----------------------------------------------------------------------===//
// PartitionOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyLds(Operation *op, MemRefType lds, AtomType atom) {
  Type element = atom.getTensor().getElementType();
  if (!isInLds(lds) || lds.getElementType() != element)
    return op->emitOpError("LDS view must hold ")
           << element << " in workgroup memory";
  if (!lds.hasStaticShape() || !lds.areTrailingDimsContiguous(lds.getRank()))
    return op->emitOpError("LDS view must be contiguous and of static shape; "
                           "the atom's layout places the gaps");
  if (lds.getElementTypeBitWidth() % 8 != 0 &&
      lds.getStridesAndOffset().second != 0)
    return op->emitOpError("an LDS view of packed elements must have offset 0");
  int64_t span = atom.getGeometry().ldsSpan;
  if (lds.getNumElements() < span)
    return op->emitOpError("LDS view has ")
           << lds.getNumElements() << " elements, but the layout spans "
           << span;
  return success();
}

static LogicalResult verifyWarps(Operation *op, LayoutAttr layout,
                                 size_t coordinates, int64_t numWarps) {
  int64_t size = layout ? layout.getSize() : 1;
  if (size != numWarps)
    return op->emitOpError("needs a warp layout of the atom's num_warps, ")
           << numWarps << ", not of " << size;
  if (!layout)
    return coordinates ? op->emitOpError("a warp coordinate needs a layout")
                       : success();

  size_t modes = layout.getOuterModes().size();
  if (coordinates != 1 && coordinates != modes)
    return op->emitOpError("needs one warp coordinate, or one for each of the "
                           "layout's ")
           << modes << " modes, not " << coordinates;

  SmallVector<Mode> leaves = layout.getLeaves();
  llvm::erase_if(leaves, [](Mode leaf) { return leaf.size == 1; });
  llvm::sort(leaves, [](Mode a, Mode b) { return a.stride < b.stride; });
  int64_t covered = 1;
  for (Mode leaf : leaves) {
    if (leaf.stride != covered)
      return op->emitOpError("warp layout must give each number from 0 to ")
             << size - 1 << " once";
    covered *= leaf.size;
  }
  return success();
}

LogicalResult PartitionOp::verify() {
  AtomType atom = getAtom().getType();
  // That the warps divide such a tile into whole boxes follows from the type.
  Type tile = CoordsType::get(
      getContext(), getTileShape(atom.getTiler(), atom.getTensor().getRank()));
  if (getTile().getType() != tile)
    return emitOpError("coordinate tile must equal the atom's tile in LDS: ")
           << tile << ", not " << getTile().getType();
  if (failed(verifyLds(*this, getLds().getType(), atom)))
    return failure();
  return verifyWarps(*this, getWarpLayoutAttr(), getWarpCoord().size(),
                     atom.getNumWarps());
}
