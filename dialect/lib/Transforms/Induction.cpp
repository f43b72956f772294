//===- Induction.cpp - How values change in an scf.for --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Induction.h"

#include "TDM/IR/TDMOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

using namespace mlir;
using namespace mlir::tdm;

/// Without a cache, values that are used twice would take exponential time.
template <typename T, typename Compute>
static T memoize(DenseMap<Value, T> &cache, Value value, Compute compute) {
  if (auto known = cache.find(value); known != cache.end())
    return known->second;
  T result = compute();
  return cache[value] = result;
}

/// Narrower arithmetic wraps where an address does not, which breaks the line.
static bool has64Bits(Value value, Operation *scope) {
  Type type = value.getType();
  return type.isInteger(64) ||
         (type.isIndex() &&
          DataLayout::closest(scope).getTypeSizeInBits(type) == 64);
}

static bool isSignedCast(Operation *op) {
  return isa_and_present<arith::IndexCastOp, arith::ExtSIOp>(op);
}

static bool isUnsignedCast(Operation *op) {
  return isa_and_present<arith::IndexCastUIOp, arith::ExtUIOp>(op);
}

/// The view whose address `value` is, if that has a dynamic offset. It is what
/// `expand-strided-metadata` makes of a subview.
static memref::ReinterpretCastOp getMovingView(Value value) {
  auto address = value.getDefiningOp<AddressOp>();
  if (!address)
    return nullptr;
  auto view = address.getMemref().getDefiningOp<memref::ReinterpretCastOp>();
  return view && view.isDynamicOffset(0) ? view : nullptr;
}

bool Induction::isInvariant(Value value) {
  if (loop.isDefinedOutsideOfLoop(value))
    return true;
  return memoize(invariant, value, [&] {
    Operation *op = value.getDefiningOp();
    return op && !op->getNumRegions() && isPure(op) &&
           llvm::all_of(op->getOperands(),
                        [&](Value operand) { return isInvariant(operand); });
  });
}

Value Induction::hoist(Value value) {
  if (loop.isDefinedOutsideOfLoop(value))
    return value;
  Operation *op = value.getDefiningOp();
  for (Value operand : op->getOperands())
    hoist(operand);
  op->moveBefore(loop);
  return value;
}

/// Whether `value` is the induction variable, at 64 bits. That one never wraps,
/// so it may be widened in a way that keeps its value.
bool Induction::isCounter(Value value) {
  Operation *op = value.getDefiningOp();
  bool isSigned = !loop.getUnsignedCmp();
  bool isNeverNegative =
      !isSigned || getConstantIntValue(loop.getLowerBound()).value_or(-1) >= 0;
  if ((isSigned && isSignedCast(op)) || (isNeverNegative && isUnsignedCast(op)))
    value = op->getOperand(0);
  return value == loop.getInductionVar();
}

/// The invariant that each step adds to `value`, if the loop carries it so.
Value Induction::findIncrement(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !llvm::is_contained(loop.getRegionIterArgs(), argument))
    return nullptr;
  Value next = loop.getTiedLoopYieldedValue(argument)->get();
  auto add = next.getDefiningOp<arith::AddIOp>();
  if (!add || !llvm::is_contained(add->getOperands(), value))
    return nullptr;
  Value increment = add.getLhs() == value ? add.getRhs() : add.getLhs();
  return isInvariant(increment) ? increment : nullptr;
}

bool Induction::isLinear(Value value) {
  return memoize(linear, value, [&] { return provesLinear(value); });
}

bool Induction::provesLinear(Value value) {
  if (!has64Bits(value, loop))
    return false;
  if (isInvariant(value) || isCounter(value) || findIncrement(value))
    return true;
  if (memref::ReinterpretCastOp view = getMovingView(value))
    return isInvariant(view.getSource()) && isLinear(view.getOffsets()[0]);

  Operation *op = value.getDefiningOp();
  if (!op || !llvm::all_of(op->getOperands(),
                           [&](Value operand) { return isLinear(operand); }))
    return false;
  if (isa<arith::MulIOp>(op))
    return isInvariant(op->getOperand(0)) || isInvariant(op->getOperand(1));
  if (isa<arith::ShLIOp>(op))
    return isInvariant(op->getOperand(1));
  return isa<arith::AddIOp, arith::SubIOp>(op) || isSignedCast(op) ||
         isUnsignedCast(op);
}

Value Induction::toI64(Value value) {
  Type i64 = b.getI64Type();
  if (value.getType() == i64)
    return value;
  bool isIndex = value.getType().isIndex();
  if (loop.getUnsignedCmp())
    return isIndex ? b.createOrFold<arith::IndexCastUIOp>(i64, value)
                   : b.createOrFold<arith::ExtUIOp>(i64, value);
  return isIndex ? b.createOrFold<arith::IndexCastOp>(i64, value)
                 : b.createOrFold<arith::ExtSIOp>(i64, value);
}

Induction::Line Induction::materialize(Value value) {
  return memoize(lines, value, [&] { return buildLine(value); });
}

// Overflow flags are not copied: they need not hold in a step that is not run.
Induction::Line Induction::buildLine(Value value) {
  if (isInvariant(value))
    return {toI64(hoist(value)), arith::ConstantIntOp::create(b, 0, 64)};
  if (isCounter(value))
    return {toI64(loop.getLowerBound()), toI64(loop.getStep())};
  if (Value increment = findIncrement(value))
    return {toI64(loop.getTiedLoopInit(cast<BlockArgument>(value))->get()),
            toI64(hoist(increment))};
  if (memref::ReinterpretCastOp view = getMovingView(value)) {
    // The view's own lowering says how many bytes an offset stands for.
    auto addressAt = [&](Value offset) {
      OpFoldResult index =
          b.createOrFold<arith::IndexCastOp>(b.getIndexType(), offset);
      ArrayRef<OpFoldResult> none;
      Value element = memref::ReinterpretCastOp::create(
          b, hoist(view.getSource()), index, none, none);
      return createGlobalAddress(b, b.getLoc(), element);
    };
    Line offset = materialize(view.getOffsets()[0]);
    Value first = addressAt(offset.first);
    Value second =
        addressAt(arith::AddIOp::create(b, offset.first, offset.increment));
    return {first, arith::SubIOp::create(b, second, first)};
  }

  Operation *op = value.getDefiningOp();
  Line x = materialize(op->getOperand(0));
  if (isSignedCast(op) || isUnsignedCast(op))
    return x;
  Line y = materialize(op->getOperand(1));
  if (isa<arith::AddIOp>(op))
    return {b.createOrFold<arith::AddIOp>(x.first, y.first),
            b.createOrFold<arith::AddIOp>(x.increment, y.increment)};
  if (isa<arith::SubIOp>(op))
    return {b.createOrFold<arith::SubIOp>(x.first, y.first),
            b.createOrFold<arith::SubIOp>(x.increment, y.increment)};
  if (isa<arith::ShLIOp>(op))
    return {b.createOrFold<arith::ShLIOp>(x.first, y.first),
            b.createOrFold<arith::ShLIOp>(x.increment, y.first)};
  if (isInvariant(op->getOperand(0)))
    std::swap(x, y);
  return {b.createOrFold<arith::MulIOp>(x.first, y.first),
          b.createOrFold<arith::MulIOp>(x.increment, y.first)};
}
