//===- HoistDescriptors.cpp - Build descriptors outside loops -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conditions.h"
#include "Induction.h"
#include "TDM/IR/DescriptorLayout.h"
#include "TDM/IR/LoopOps.h"
#include "TDM/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_HOISTDESCRIPTORSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

/// Whether all that changes in `op` is what `hoist` can update.
static bool canHoist(EncodeDescriptorOp op, Induction &induction) {
  OperandRange extents = op.getExtents();
  return llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
    if (&operand == &op.getGlobalAddressMutable())
      return induction.isLinear(operand.get());
    bool isExtent = !extents.empty() && operand.getOperandNumber() -
                                                extents.getBeginOperandIndex() <
                                            extents.size();
    return isExtent || &operand == &op.getLdsAddressMutable() ||
           induction.isInvariant(operand.get());
  });
}

/// Replaces `loop` with one that carries the address dwords of `built` as an
/// i64, `increment` bytes further in each step. Gives `built` at that address,
/// just before `user`.
///
/// The increment is cut to the width of the field, so a sum overflows into just
/// the next bit. Clearing that keeps the type bits for any step, in 2 scalar
/// instructions. It also stops LLVM from rewriting the address as a base plus a
/// shared counter, which takes 5.
static Value advanceInLoop(scf::ForOp loop, Value built, Value increment,
                           Operation *user) {
  ImplicitLocOpBuilder b(built.getLoc(), loop);
  Type i32 = b.getI32Type(), i64 = b.getI64Type();
  Value half = arith::ConstantIntOp::create(b, 32, 64);
  Value inField = arith::ConstantIntOp::create(b, field::kGlobalAddr.max(), 64);
  Value noOverflow =
      arith::ConstantIntOp::create(b, ~(field::kGlobalAddr.max() + 1), 64);
  increment = b.createOrFold<arith::AndIOp>(increment, inField);

  auto dwords = GetAddrOp::create(b, i32, i32, built);
  Value lo = arith::ExtUIOp::create(b, i64, dwords.getLo());
  Value hi = arith::ExtUIOp::create(b, i64, dwords.getHi());
  Value first = arith::OrIOp::create(b, lo, arith::ShLIOp::create(b, hi, half));

  auto step = [&](OpBuilder &b, Location loc, ArrayRef<BlockArgument> now) {
    Value sum = arith::AddIOp::create(b, loc, now.front(), increment);
    return SmallVector<Value>{arith::AndIOp::create(b, loc, sum, noOverflow)};
  };
  IRRewriter rewriter(b.getContext());
  FailureOr<LoopLikeOpInterface> carrying = loop.replaceWithAdditionalYields(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/false, step);
  Value now = carrying->getRegionIterArgs().back();

  b.setInsertionPoint(user);
  lo = arith::TruncIOp::create(b, i32, now);
  hi = arith::TruncIOp::create(b, i32, arith::ShRUIOp::create(b, now, half));
  return UpdateAddrLoHiOp::create(b, built.getType(), built, lo, hi);
}

/// The innermost loop around `op`, if `op` can use what is defined before that.
static scf::ForOp findLoop(Operation *op) {
  while (op && !op->hasTrait<OpTrait::IsIsolatedFromAbove>()) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return loop;
    op = op->getParentOp();
  }
  return nullptr;
}

/// Builds the descriptor of `op` before the loop, at its first global address.
/// The other fields that change are zero there, and are filled in at `op`.
static void hoist(EncodeDescriptorOp op) {
  scf::ForOp loop = findLoop(op);
  if (!loop)
    return;
  Induction induction(loop);
  if (!canHoist(op, induction))
    return;

  ImplicitLocOpBuilder b(op.getLoc(), loop);
  DescriptorFields fields = op.getFields();
  Value increment;
  if (!induction.isInvariant(fields.globalAddress)) {
    Induction::Line line = induction.materialize(fields.globalAddress);
    fields.globalAddress = line.first;
    increment = line.increment;
  }
  bool movesInLds = !induction.isInvariant(fields.ldsAddress);
  if (movesInLds)
    fields.ldsAddress = arith::ConstantIntOp::create(b, 0, 32);
  SmallVector<unsigned> raggedDims;
  for (auto [dim, extent] : llvm::enumerate(llvm::reverse(fields.extents))) {
    if (isa<Attribute>(extent) || induction.isInvariant(cast<Value>(extent)))
      continue;
    raggedDims.push_back(dim);
    extent = b.getIndexAttr(0);
  }

  auto built = EncodeDescriptorOp::create(b, fields);
  for (Value operand : built->getOperands())
    induction.hoist(operand);
  built->moveBefore(loop);

  Value updated =
      increment ? advanceInLoop(loop, built, increment, op) : built.getResult();
  // A new loop has new block arguments, so the fields are read again.
  fields = op.getFields();
  b.setInsertionPoint(op);
  if (movesInLds)
    updated =
        UpdateLdsAddrOp::create(b, op.getType(), updated, fields.ldsAddress);
  for (unsigned dim : raggedDims)
    updated =
        UpdateTensorDimOp::create(b, op.getType(), updated, dim,
                                  cast<Value>(fields.extents.rbegin()[dim]));
  op.getResult().replaceAllUsesWith(updated);
  op.erase();
}

/// Moves `op` before the loop around it, if neither its condition nor those of
/// the branches that lead to it change there. It then traps only if the loop
/// would have reached it, and spares the loop a second exit.
static LogicalResult hoistOnce(AssertOp op) {
  SmallVector<Region *> branches;
  Region *region = op->getParentRegion();
  for (; isa<scf::IfOp>(region->getParentOp());
       region = region->getParentRegion())
    branches.push_back(region);
  auto loop = dyn_cast<scf::ForOp>(region->getParentOp());
  if (!loop)
    return failure();

  Induction induction(loop);
  auto getCondition = [](Region *branch) {
    return cast<scf::IfOp>(branch->getParentOp()).getCondition();
  };
  if (!induction.isInvariant(op.getCondition()) ||
      !llvm::all_of(branches, [&](Region *branch) {
        return induction.isInvariant(getCondition(branch));
      }))
    return failure();

  ImplicitLocOpBuilder b(op.getLoc(), loop);
  Value isSkipped = b.createOrFold<arith::CmpIOp>(
      loop.getUnsignedCmp() ? arith::CmpIPredicate::uge
                            : arith::CmpIPredicate::sge,
      loop.getLowerBound(), loop.getUpperBound());
  for (Region *branch : branches) {
    Value takesThen = induction.hoist(getCondition(branch));
    bool isElse = branch->getRegionNumber() == 1;
    isSkipped = either(b, isSkipped, isElse ? takesThen : negate(b, takesThen));
  }
  Value holds = either(b, isSkipped, induction.hoist(op.getCondition()));
  op.getConditionMutable().assign(holds);
  op->moveBefore(loop);
  return success();
}

namespace {
struct HoistDescriptorsPass
    : tdm::impl::HoistDescriptorsPassBase<HoistDescriptorsPass> {
  void runOnOperation() override {
    // Hoisting replaces loops, which a walk must not be inside.
    SmallVector<EncodeDescriptorOp> ops;
    getOperation()->walk([&](EncodeDescriptorOp op) { ops.push_back(op); });
    for (EncodeDescriptorOp op : ops)
      hoist(op);

    SmallVector<AssertOp> assertions;
    getOperation()->walk([&](AssertOp op) { assertions.push_back(op); });
    for (AssertOp op : assertions)
      while (succeeded(hoistOnce(op)))
        continue;
  }
};
} // namespace
