//===- HoistDescriptors.cpp - Build descriptors outside loops -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Induction.h"
#include "TDM/LoopOps.h"
#include "TDM/LoopPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_HOISTDESCRIPTORSPASS
#include "TDM/LoopPasses.h.inc"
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

/// Replaces `loop` with one that also carries a value along `line`.
static Value carry(scf::ForOp loop, Induction::Line line) {
  IRRewriter rewriter(loop.getContext());
  auto step = [&](OpBuilder &b, Location loc, ArrayRef<BlockArgument> now) {
    return SmallVector<Value>{
        arith::AddIOp::create(b, loc, now.front(), line.increment)};
  };
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, line.first, /*replaceInitOperandUsesInLoop=*/false, step));
  return loop.getRegionIterArgs().back();
}

/// Moves `op` before the innermost loop around it. Each field that changes is
/// zero there, and is filled in where `op` was.
static void hoist(EncodeDescriptorOp op) {
  auto loop = op->getParentOfType<scf::ForOp>();
  if (!loop)
    return;
  for (Operation *parent = op; parent != loop; parent = parent->getParentOp())
    if (parent->hasTrait<OpTrait::IsIsolatedFromAbove>())
      return;
  Induction induction(loop);
  if (!canHoist(op, induction))
    return;

  ImplicitLocOpBuilder before(op.getLoc(), loop), inside(op.getLoc(), op);
  DescriptorFields fields = op.getFields();
  SmallVector<std::pair<unsigned, Value>> extents;
  for (auto [dim, extent] : llvm::enumerate(llvm::reverse(fields.extents))) {
    auto value = dyn_cast<Value>(extent);
    if (!value || induction.isInvariant(value))
      continue;
    extents.emplace_back(dim, value);
    extent = before.getIndexAttr(0);
  }
  Value ldsAddress;
  if (!induction.isInvariant(fields.ldsAddress))
    ldsAddress = std::exchange(fields.ldsAddress,
                               arith::ConstantIntOp::create(before, 0, 32));
  std::optional<Induction::Line> address;
  if (!induction.isInvariant(fields.globalAddress)) {
    address = induction.materialize(fields.globalAddress);
    fields.globalAddress = arith::ConstantIntOp::create(before, 0, 64);
  }

  auto built = EncodeDescriptorOp::create(before, fields);
  for (Value operand : built->getOperands())
    induction.hoist(operand);
  built->moveBefore(loop);

  Value updated = built;
  UpdateGlobalAddrOp move;
  if (address)
    updated = move = UpdateGlobalAddrOp::create(inside, op.getType(), updated,
                                                address->first);
  if (ldsAddress)
    updated =
        UpdateLdsAddrOp::create(inside, op.getType(), updated, ldsAddress);
  for (auto [dim, remaining] : extents)
    updated = UpdateTensorDimOp::create(inside, op.getType(), updated, dim,
                                        remaining);
  op.getResult().replaceAllUsesWith(updated);
  op.erase();

  // This comes last, as it replaces the loop and its block arguments.
  if (move)
    move.getAddressMutable().assign(carry(loop, *address));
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
  }
};
} // namespace
