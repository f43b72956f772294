//===- ClusterAttr.cpp - Hand a cluster's size to LLVM --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_CLUSTERATTRPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;

static constexpr StringLiteral kClusterDims = "rocdl.cluster_dims";

namespace {
struct ClusterAttrPass : tdm::impl::ClusterAttrPassBase<ClusterAttrPass> {
  void runOnOperation() override {
    Builder b(&getContext());
    getOperation()->walk([&](LLVM::LLVMFuncOp function) {
      auto dims = function->getAttrOfType<StringAttr>(kClusterDims);
      if (!dims)
        return;
      SmallVector<Attribute> entries;
      if (ArrayAttr existing = function.getPassthroughAttr())
        llvm::append_range(entries, existing);
      entries.push_back(b.getStrArrayAttr({"amdgpu-cluster-dims", dims}));
      function.setPassthroughAttr(b.getArrayAttr(entries));
      function->removeAttr(kClusterDims);
    });
  }
};
} // namespace
