//===- LowerIds.cpp - The ids and sizes that MLIR leaves out --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_LOWERIDSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;

static Value readCluster(ImplicitLocOpBuilder &b, StringRef field,
                         gpu::Dimension axis) {
  StringAttr name = b.getStringAttr("llvm.amdgcn.cluster." + field + "." +
                                    stringifyDimension(axis));
  auto call =
      LLVM::CallIntrinsicOp::create(b, b.getI32Type(), name, ValueRange());
  return arith::IndexCastUIOp::create(b, b.getIndexType(), call->getResult(0));
}

static Value countBlocks(ImplicitLocOpBuilder &b, gpu::Dimension axis) {
  Value last = readCluster(b, "workgroup.max.id", axis);
  return arith::AddIOp::create(b, last, arith::ConstantIndexOp::create(b, 1));
}

static Value countWaves(ImplicitLocOpBuilder &b) {
  Value threads = gpu::BlockDimOp::create(b, gpu::Dimension::x);
  for (gpu::Dimension axis : {gpu::Dimension::y, gpu::Dimension::z})
    threads =
        arith::MulIOp::create(b, threads, gpu::BlockDimOp::create(b, axis));
  return arith::CeilDivUIOp::create(
      b, threads,
      gpu::SubgroupSizeOp::create(b, b.getIndexType(), IntegerAttr()));
}

static Value lower(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](gpu::NumSubgroupsOp) { return countWaves(b); })
      .Case([&](gpu::ClusterIdOp op) {
        return readCluster(b, "id", op.getDimension());
      })
      .Case([&](gpu::ClusterBlockIdOp op) {
        return readCluster(b, "workgroup.id", op.getDimension());
      })
      .Case([&](gpu::ClusterDimBlocksOp op) {
        return countBlocks(b, op.getDimension());
      })
      .Case([&](gpu::ClusterDimOp op) -> Value {
        Value blocks = gpu::GridDimOp::create(b, op.getDimension());
        return arith::DivUIOp::create(b, blocks,
                                      countBlocks(b, op.getDimension()));
      })
      .Default([](Operation *) { return Value(); });
}

namespace {
struct LowerIdsPass : tdm::impl::LowerIdsPassBase<LowerIdsPass> {
  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (Value lowered = lower(op))
        IRRewriter(op).replaceOp(op, lowered);
    });
  }
};
} // namespace
