//===- Passes.td - TDM conversions -------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_CONVERSION_PASSES_TD
#define TDM_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertTDMToROCDLPass : Pass<"convert-tdm-to-rocdl"> {
  let summary = "Lower TDM operations to the ROCDL and LLVM dialects";
  let description = [{
    A descriptor becomes a struct of its four groups of dwords. The passes that
    expand into `tdm.encode_descriptor` must have run. Traps are calls of a
    function `tdm.assert`, which the pass adds to the module that it runs on.

    `convert-gpu-to-rocdl` applies the same patterns, and also converts the
    descriptors that cross blocks and calls. Use this pass to lower TDM alone.
  }];
  let dependentDialects = ["LLVM::LLVMDialect", "ROCDL::ROCDLDialect"];
}

#endif // TDM_CONVERSION_PASSES_TD
