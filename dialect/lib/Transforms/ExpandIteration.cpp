//===- ExpandIteration.cpp - Passes that stop at the tensor's end ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conditions.h"
#include "MagicDivide.h"
#include "TDM/IR/LoopOps.h"
#include "TDM/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_EXPANDITERATIONPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

static Value add(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  return b.createOrFold<arith::AddIOp>(lhs, rhs);
}

static Value advance(ImplicitLocOpBuilder &b, Value address, Value elements,
                     int64_t elementBytes) {
  Value bytes = applyConstant<arith::MulIOp>(b, elements, elementBytes);
  return add(b, address,
             b.createOrFold<arith::IndexCastOp>(address.getType(), bytes));
}

/// The number, within the whole tile, of this descriptor's first pass.
static Value getFirstPass(ImplicitLocOpBuilder &b,
                          MakeIteratedDescriptorOp op) {
  Value share = op.getWave();
  if (!share)
    share = arith::ConstantIndexOp::create(b, 0);
  if (op.getSeparated())
    share = applyConstant<arith::ShRUIOp>(b, share, 1);
  share = applyConstant<arith::AddIOp>(b, share,
                                       op.getPart() * op.getLoadingWaves());
  return applyConstant<arith::MulIOp>(b, share, op.getMaxPasses());
}

/// Clamps the signed index `rows` to 1 to `limit`, as an i32. It goes a dword
/// and a bound at a time: a 64-bit min or max, and the median that LLVM makes
/// of a min next to a max, exist only in the vector ALU.
static Value clampRows(ImplicitLocOpBuilder &b, Value rows, int64_t limit) {
  Type i32 = b.getI32Type();
  Value wide = b.createOrFold<arith::IndexCastOp>(b.getI64Type(), rows);
  Value low = b.createOrFold<arith::TruncIOp>(i32, wide);
  Value high = b.createOrFold<arith::TruncIOp>(
      i32, applyConstant<arith::ShRUIOp>(b, wide, 32));
  Value onesIfWide = applyConstant<arith::MulIOp>(
      b, applyConstant<arith::MinUIOp>(b, high, 1), -1);
  Value onesIfNegative = applyConstant<arith::ShRSIOp>(b, high, 31);

  Value saturated = b.createOrFold<arith::OrIOp>(low, onesIfWide);
  Value capped = applyConstant<arith::MinUIOp>(b, saturated, limit);
  Value held = b.createOrFold<arith::OrIOp>(capped, onesIfNegative);
  return applyConstant<arith::MaxSIOp>(b, held, 1);
}

/// The passes that cover `rows`. No rows take one pass, as the count cannot say
/// none: subtracting before clamping would wrap around to the most.
static FailureOr<Value> countPasses(ImplicitLocOpBuilder &b,
                                    MakeIteratedDescriptorOp op, Value rows) {
  int64_t step = op.getStep(), limit = op.getWaveRows();
  std::optional<MagicDivide> magic = findMagicDivide(step, limit);
  if (!magic)
    return op.emitOpError("finds no 32-bit multiply and shift that divides ")
           << limit << " rows by the step " << step
           << "; use fewer passes, or a power of two";

  Value lastRow = applyConstant<arith::SubIOp>(b, clampRows(b, rows, limit), 1);
  Value product = applyConstant<arith::MulIOp>(b, lastRow, magic->multiplier);
  Value lastPass = applyConstant<arith::ShRUIOp>(b, product, magic->shift);
  return b.createOrFold<arith::IndexCastUIOp>(
      b.getIndexType(), applyConstant<arith::AddIOp>(b, lastPass, 1));
}

static Value guardPosition(ImplicitLocOpBuilder &b, MakeIteratedDescriptorOp op,
                           Value descriptor) {
  descriptor = guard(b, descriptor,
                     both(b, isAtLeast(b, op.getTileIndex(), 0),
                          isAtLeast(b, op.getColumn(), 0)),
                     "the tile and the column must be at least 0");
  if (!op.getWave())
    return descriptor;
  return guard(b, descriptor,
               isInRange(b, op.getWave(), 0, op.getNumWaves() - 1),
               "the wave must be below " + Twine(op.getNumWaves()));
}

static LogicalResult expand(MakeIteratedDescriptorOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value tensor = op.getTensor();
  int64_t step = op.getStep();
  Value height = b.createOrFold<memref::DimOp>(tensor, 0);
  Value width = b.createOrFold<memref::DimOp>(tensor, 1);
  auto metadata = memref::ExtractStridedMetadataOp::create(b, tensor);
  OpFoldResult staticStride = metadata.getConstifiedMixedStrides()[0];
  Value stride = metadata.getStrides()[0];

  Value firstPass = getFirstPass(b, op);
  Value row = add(
      b, applyConstant<arith::MulIOp>(b, op.getTileIndex(), op.getTileRows()),
      applyConstant<arith::MulIOp>(b, firstPass, step));
  Value firstElement =
      add(b, b.createOrFold<arith::MulIOp>(row, stride), op.getColumn());
  Value rows = b.createOrFold<arith::SubIOp>(height, row);
  Value columns = b.createOrFold<arith::SubIOp>(width, op.getColumn());

  DescriptorFields fields;
  fields.elementBytes = op.getTensor().getType().getElementTypeBitWidth() / 8;
  fields.globalAddress = advance(b, createGlobalAddress(b, op.getLoc(), tensor),
                                 firstElement, fields.elementBytes);
  fields.ldsAddress =
      advance(b, createLdsAddress(b, op.getLoc(), op.getLds()),
              applyConstant<arith::MulIOp>(b, firstPass, op.getLdsPitch()),
              fields.elementBytes);
  // With no rows left, this is what keeps the one pass away from memory.
  fields.extents = {rows, columns};
  fields.strides = {staticStride, b.getIndexAttr(1)};
  fields.tile = {step, op.getTileColumns()};

  if (op.getMaxPasses() > 1) {
    FailureOr<Value> passes = countPasses(b, op, rows);
    if (failed(passes))
      return failure();
    fields.iteration = Iteration{*passes, b.getIndexAttr(op.getLdsPitch()),
                                 applyConstant<arith::MulIOp>(b, stride, step)};
    if (step > 1 && !op.getAssumeMultiple())
      RequireMultipleOp::create(b, height, step);
  }
  op.getResult().replaceAllUsesWith(
      guardPosition(b, op, EncodeDescriptorOp::create(b, fields)));
  op.erase();
  return success();
}

namespace {
struct ExpandIterationPass
    : tdm::impl::ExpandIterationPassBase<ExpandIterationPass> {
  void runOnOperation() override {
    getOperation()->walk([&](MakeIteratedDescriptorOp op) {
      if (failed(expand(op)))
        signalPassFailure();
    });
  }
};
} // namespace
