//===- CheckLowered.cpp - Name what no conversion took --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_CHECKLOWEREDPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;

static bool isLowered(Operation *op) {
  // A cast is only the trace of a neighbour that was left.
  return isa<gpu::GPUModuleOp, UnrealizedConversionCastOp>(op) ||
         llvm::is_contained({"llvm", "rocdl"},
                            op->getName().getDialectNamespace());
}

namespace {
struct CheckLoweredPass : tdm::impl::CheckLoweredPassBase<CheckLoweredPass> {
  void runOnOperation() override {
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isLowered(op))
        return WalkResult::advance();
      op->emitOpError("has no lowering for AMD GPUs, with the type ")
          << FunctionType::get(&getContext(), op->getOperandTypes(),
                               op->getResultTypes());
      signalPassFailure();
      return WalkResult::interrupt();
    });
  }
};
} // namespace
