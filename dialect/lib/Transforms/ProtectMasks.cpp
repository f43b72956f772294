//===- ProtectMasks.cpp - Keep CSE out of vector.mask ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_PROTECTMASKSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;

namespace {
struct ProtectMasksPass : tdm::impl::ProtectMasksPassBase<ProtectMasksPass> {
  void runOnOperation() override {
    Attribute unit = UnitAttr::get(&getContext());
    getOperation()->walk([&](vector::MaskOp mask) {
      if (Operation *masked = mask.getMaskableOp())
        masked->setDiscardableAttr("tdm.masked", DistinctAttr::create(unit));
    });
  }
};
} // namespace
