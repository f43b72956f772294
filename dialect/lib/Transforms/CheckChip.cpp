//===- CheckChip.cpp - Refuse TDM on a chip without it --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "TDM/IR/TDMDialect.h"
#include "TDM/Transforms/TargetParser.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_CHECKCHIPPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

namespace {
struct CheckChipPass : tdm::impl::CheckChipPassBase<CheckChipPass> {
  using Base::Base;

  void runOnOperation() override {
    if (llvm::AMDGPU::parseArchAMDGCN(chip) == llvm::AMDGPU::GK_NONE) {
      emitError(getOperation()->getLoc())
          << "unknown chip '" << chip << "'; expected a name such as gfx1250";
      return signalPassFailure();
    }

    llvm::AMDGPU::IsaVersion version = llvm::AMDGPU::getIsaVersion(chip);
    if (version.Major == 12 && version.Minor == 5)
      return;

    getOperation()->walk([&](Operation *op) {
      if (!isa_and_present<TDMDialect>(op->getDialect()))
        return WalkResult::advance();
      op->emitOpError("needs a Tensor Data Mover, which ")
          << chip << " lacks; compile for gfx1250";
      signalPassFailure();
      return WalkResult::interrupt();
    });
  }
};
} // namespace
