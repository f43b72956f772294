//===- ExpandDescriptors.cpp - From memrefs to descriptor fields ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "Conditions.h"
#include "TDM/IR/Limits.h"
#include "TDM/IR/LoopOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_EXPANDDESCRIPTORSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

//===----------------------------------------------------------------------===//
// Index arithmetic
//===----------------------------------------------------------------------===//

static Value materialize(ImplicitLocOpBuilder &b, OpFoldResult index) {
  if (auto value = dyn_cast<Value>(index))
    return value;
  return arith::ConstantIndexOp::create(b, *getConstantIntValue(index));
}

template <typename Op>
static Value apply(ImplicitLocOpBuilder &b, OpFoldResult lhs,
                   OpFoldResult rhs) {
  Value left = materialize(b, lhs), right = materialize(b, rhs);
  return b.createOrFold<Op>(left, right);
}

/// The distance in elements that `offsets` span.
static Value linearize(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> offsets,
                       ArrayRef<OpFoldResult> strides) {
  Value sum = materialize(b, b.getIndexAttr(0));
  for (auto [offset, stride] : llvm::zip_equal(offsets, strides))
    sum = apply<arith::AddIOp>(b, sum, apply<arith::MulIOp>(b, offset, stride));
  return sum;
}

/// What is left of `extent` from `offset`. The encoding clamps a dynamic one.
static OpFoldResult getRemaining(ImplicitLocOpBuilder &b, OpFoldResult extent,
                                 OpFoldResult offset) {
  Value remaining = apply<arith::SubIOp>(b, extent, offset);
  if (std::optional<int64_t> constant = getConstantIntValue(remaining))
    return b.getIndexAttr(
        std::clamp<int64_t>(*constant, 0, field::kTensorDim[0].max()));
  return remaining;
}

/// The signed minimum, in a form that LLVM does not turn into a 64-bit min,
/// which exists only in the vector ALU.
static OpFoldResult getMinimum(ImplicitLocOpBuilder &b, OpFoldResult extent,
                               int64_t limit) {
  if (std::optional<int64_t> constant = getConstantIntValue(extent))
    return b.getIndexAttr(std::min(*constant, limit));
  Value bound = materialize(b, b.getIndexAttr(limit));
  Value zero = materialize(b, b.getIndexAttr(0));
  Value headroom = apply<arith::SubIOp>(b, bound, extent);
  Value isAbove =
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt, headroom, zero);
  return b.createOrFold<arith::SelectOp>(isAbove, bound, cast<Value>(extent));
}

//===----------------------------------------------------------------------===//
// Fields
//===----------------------------------------------------------------------===//

/// The fields that both ops have, for a tile at `offsets`.
template <typename Op>
static DescriptorFields getCommonFields(ImplicitLocOpBuilder &b, Op op,
                                        ArrayRef<OpFoldResult> offsets) {
  MemRefType tensor = op.getTensor().getType(), tile = op.getTile().getType();
  auto metadata = memref::ExtractStridedMetadataOp::create(b, op.getTensor());
  auto staticOr = [&](int64_t constant, Value value) {
    return ShapedType::isStatic(constant)
               ? OpFoldResult(b.getIndexAttr(constant))
               : OpFoldResult(value);
  };

  DescriptorFields fields;
  SmallVector<int64_t> strides = tensor.getStridesAndOffset().first;
  for (auto [axis, offset] : llvm::enumerate(offsets)) {
    OpFoldResult extent =
        staticOr(tensor.getDimSize(axis), metadata.getSizes()[axis]);
    fields.extents.push_back(getRemaining(b, extent, offset));
    fields.strides.push_back(
        staticOr(strides[axis], metadata.getStrides()[axis]));
  }

  fields.elementBytes = tensor.getElementTypeBitWidth() / 8;
  Value bytes = apply<arith::MulIOp>(b, linearize(b, offsets, fields.strides),
                                     b.getIndexAttr(fields.elementBytes));
  bytes = b.createOrFold<arith::IndexCastOp>(b.getI64Type(), bytes);
  fields.globalAddress = b.createOrFold<arith::AddIOp>(
      createGlobalAddress(b, b.getLoc(), op.getTensor()), bytes);
  fields.ldsAddress = createLdsAddress(b, b.getLoc(), op.getTile());

  fields.tile = llvm::to_vector(tile.getShape().take_back(offsets.size()));
  SmallVector<int64_t> tileStrides = tile.getStridesAndOffset().first;
  fields.padding = *inferPadding(
      op, fields.tile, ArrayRef(tileStrides).take_back(offsets.size()));

  if (op.getBarrier())
    fields.barrierAddress = createLdsAddress(b, b.getLoc(), op.getBarrier());
  fields.workgroupMask = op.getWorkgroupMask();
  fields.earlyTimeout = op.getEarlyTimeout();
  return fields;
}

static DescriptorFields getFields(ImplicitLocOpBuilder &b,
                                  MakeDescriptorOp op) {
  DescriptorFields fields = getCommonFields(
      b, op, getMixedValues(op.getStaticOffsets(), op.getOffsets(), b));
  if (!op.getStep())
    return fields;

  MemRefType tile = op.getTile().getType();
  Iteration &iteration = fields.iteration.emplace();
  iteration.passes = b.getIndexAttr(tile.getDimSize(0));
  if (op.getPasses())
    iteration.passes = op.getPasses();
  int64_t ldsIncrement = tile.getStridesAndOffset().first.front();
  iteration.ldsIncrement = b.getIndexAttr(ldsIncrement);
  if (ShapedType::isDynamic(ldsIncrement))
    iteration.ldsIncrement =
        memref::ExtractStridedMetadataOp::create(b, op.getTile())
            .getStrides()[0];
  iteration.globalIncrement = getAsOpFoldResult(
      linearize(b, getAsIndexOpFoldResult(b.getContext(), *op.getStep()),
                fields.strides));
  return fields;
}

static DescriptorFields getFields(ImplicitLocOpBuilder &b,
                                  MakeGatherDescriptorOp op) {
  OpFoldResult column = op.getStaticColumnAttr();
  if (op.getColumn())
    column = op.getColumn();
  DescriptorFields fields = getCommonFields(b, op, {b.getIndexAttr(0), column});
  fields.gatherRows = op.getRows();
  return fields;
}

/// A store ignores padding. This makes the gap part of the tile instead, and
/// puts it out of bounds, so that it is dropped. `updates` lie on the way from
/// the descriptor to its stores.
static LogicalResult absorbPadding(ImplicitLocOpBuilder &b, Operation *op,
                                   DescriptorFields &fields,
                                   ArrayRef<UpdateTensorDimOp> updates) {
  Padding padding = *std::exchange(fields.padding, std::nullopt);
  size_t dim = 0, axis = fields.tile.size() - 1;
  int64_t slice = 1; // Elements in one step along `axis`.
  for (; slice * fields.tile[axis] < padding.interval; ++dim, --axis)
    slice *= fields.tile[axis];

  if (padding.amount % slice)
    return op->emitOpError("cannot store from this tile: a store skips a gap "
                           "by widening ")
           << field::kTileDim[dim].name << ", so the gap must be a multiple of "
           << slice << " elements, not " << padding.amount;
  for (UpdateTensorDimOp update : updates)
    if (update.getDim() == dim)
      return update.emitOpError("cannot replace ")
             << field::kTensorDim[dim].name
             << " of a store from a padded tile, as it keeps the gap out of "
                "the tensor; make a descriptor for each tile instead";
  fields.extents[axis] = getMinimum(b, fields.extents[axis], fields.tile[axis]);
  fields.tile[axis] += padding.amount / slice;
  return success();
}

//===----------------------------------------------------------------------===//
// Guards
//===----------------------------------------------------------------------===//

/// The hardware checks no lower bound, so such a tile would not be clipped.
static Value guardOffsets(ImplicitLocOpBuilder &b, Value descriptor,
                          ValueRange offsets) {
  for (Value offset : offsets)
    descriptor = guard(b, descriptor, isAtLeast(b, offset, 0),
                       "offset must be at least 0");
  return descriptor;
}

/// Whether no pass leaves the tensor, though each is clipped as the first is.
static Value staysInside(ImplicitLocOpBuilder &b, ArrayRef<int64_t> step,
                         const DescriptorFields &fields) {
  Value laterPasses =
      apply<arith::SubIOp>(b, fields.iteration->passes, b.getIndexAttr(1));
  Value cannotOverrun = compare(b, laterPasses, arith::CmpIPredicate::eq, 0);
  Value lastPassFits = createBool(b, true);
  for (auto [distance, size, extent] :
       llvm::zip_equal(step, fields.tile, fields.extents)) {
    Value remaining = materialize(b, extent);
    Value isPastTheEnd = compare(b, remaining, arith::CmpIPredicate::sle, 0);
    cannotOverrun = either(b, cannotOverrun, isPastTheEnd);
    if (distance == 0)
      continue;
    Value advance = applyConstant<arith::MulIOp>(b, laterPasses, distance);
    Value atLastPass = apply<arith::SubIOp>(b, remaining, advance);
    lastPassFits = both(b, lastPassFits, isAtLeast(b, atLastPass, size));
  }
  return either(b, lastPassFits, cannotOverrun);
}

static Value encode(ImplicitLocOpBuilder &b, MakeDescriptorOp op,
                    const DescriptorFields &fields) {
  Value descriptor =
      guardOffsets(b, EncodeDescriptorOp::create(b, fields), op.getOffsets());
  if (!op.getStep())
    return descriptor;
  if (Value passes = op.getPasses()) {
    int64_t most = op.getTile().getType().getDimSize(0);
    descriptor = guard(b, descriptor, isInRange(b, passes, 1, most),
                       "passes must be 1 to " + Twine(most));
  }
  return guard(b, descriptor, staysInside(b, *op.getStep(), fields),
               "the last pass must end inside the tensor");
}

static Value encode(ImplicitLocOpBuilder &b, MakeGatherDescriptorOp op,
                    const DescriptorFields &fields) {
  Value descriptor = EncodeDescriptorOp::create(b, fields);
  Value column = op.getColumn();
  return column ? guardOffsets(b, descriptor, column) : descriptor;
}

//===----------------------------------------------------------------------===//
// Where a descriptor goes
//===----------------------------------------------------------------------===//

namespace {
struct Destinations {
  bool load = false;
  bool store = false;
  bool unknown = false;
  SmallVector<UpdateTensorDimOp> extentUpdates;
};
} // namespace

/// Adds the values that take on the descriptor in `use`. Fails if it goes where
/// it cannot be followed, as into a call.
static LogicalResult appendSuccessors(OpOperand &use,
                                      SmallVectorImpl<Value> &values) {
  Operation *user = use.getOwner();
  if (auto branch = dyn_cast<BranchOpInterface>(user)) {
    auto argument = branch.getSuccessorBlockArgument(use.getOperandNumber());
    if (argument)
      values.push_back(*argument);
    return success(argument.has_value());
  }

  Operation *owner =
      isa<RegionBranchTerminatorOpInterface>(user) ? user->getParentOp() : user;
  if (auto regions = dyn_cast<RegionBranchOpInterface>(owner)) {
    RegionBranchSuccessorMapping mapping;
    regions.getSuccessorOperandInputMapping(mapping);
    llvm::append_range(values, mapping.lookup(&use));
    return success();
  }

  if (!isa<TDMDialect, arith::ArithDialect>(user->getDialect()))
    return failure();
  for (Value result : user->getResults())
    if (isa<DescriptorType>(result.getType()))
      values.push_back(result);
  return success();
}

static Destinations findDestinations(OpOperand &start) {
  Destinations found;
  SmallVector<OpOperand *> uses = {&start};
  DenseSet<Value> seen;
  while (!uses.empty()) {
    OpOperand *use = uses.pop_back_val();
    found.load |= isa<LoadOp>(use->getOwner());
    found.store |= isa<StoreOp>(use->getOwner());
    if (auto update = dyn_cast<UpdateTensorDimOp>(use->getOwner()))
      found.extentUpdates.push_back(update);
    SmallVector<Value> successors;
    found.unknown |= !use->getOwner()->getDialect() ||
                     failed(appendSuccessors(*use, successors));
    for (Value value : successors)
      if (seen.insert(value).second)
        llvm::append_range(uses, llvm::make_pointer_range(value.getUses()));
  }
  return found;
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

template <typename Op>
static LogicalResult expandDescriptor(Op op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  DescriptorFields fields = getFields(b, op);

  SmallVector<OpOperand *> paddedStores;
  SmallVector<UpdateTensorDimOp> storeUpdates;
  for (OpOperand &use : op->getUses()) {
    if (!fields.padding && !fields.workgroupMask)
      break;
    Destinations found = findDestinations(use);
    if (fields.workgroupMask && found.store)
      return op.emitOpError("is stored, but ")
             << field::kWorkgroupMask.name << " applies only to loads";
    if (!fields.padding)
      continue;
    if (found.unknown || (found.load && found.store)) {
      InFlightDiagnostic error = op.emitOpError(
          "has a padded tile, which loads and stores encode differently, so "
          "each use must lead to only one of them within the function");
      error.attachNote(use.getOwner()->getLoc()) << "this use may lead to both";
      return error;
    }
    if (found.store) {
      paddedStores.push_back(&use);
      storeUpdates.append(found.extentUpdates);
    }
  }

  if (!paddedStores.empty()) {
    DescriptorFields widened = fields;
    if (failed(absorbPadding(b, op, widened, storeUpdates)))
      return failure();
    Value descriptor = encode(b, op, widened);
    for (OpOperand *use : paddedStores)
      use->set(descriptor);
  }
  if (!op->use_empty())
    op.getResult().replaceAllUsesWith(encode(b, op, fields));
  op.erase();
  return success();
}

static void expandWait(BarrierWaitOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  scf::WhileOp::create(
      b, TypeRange(), ValueRange(),
      [&](OpBuilder &b, Location loc, ValueRange) {
        Value complete = BarrierTestOp::create(b, loc, b.getI1Type(),
                                               op.getBarrier(), op.getPhase());
        Value yes = arith::ConstantOp::create(b, loc, b.getBoolAttr(true));
        Value pending = arith::XOrIOp::create(b, loc, complete, yes);
        scf::ConditionOp::create(b, loc, pending, ValueRange());
      },
      [](OpBuilder &b, Location loc, ValueRange) {
        scf::YieldOp::create(b, loc);
      });
  op.erase();
}

namespace {
struct ExpandDescriptorsPass
    : tdm::impl::ExpandDescriptorsPassBase<ExpandDescriptorsPass> {
  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      LogicalResult result = success();
      if (auto make = dyn_cast<MakeDescriptorOp>(op))
        result = expandDescriptor(make);
      else if (auto gather = dyn_cast<MakeGatherDescriptorOp>(op))
        result = expandDescriptor(gather);
      else if (auto wait = dyn_cast<BarrierWaitOp>(op))
        expandWait(wait);
      if (failed(result))
        signalPassFailure();
    });
  }
};
} // namespace
