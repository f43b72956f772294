//===- Passes.td - TDM passes ------------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_PASSES_TD
#define TDM_PASSES_TD

include "mlir/Pass/PassBase.td"

def CheckChipPass : Pass<"tdm-check-chip"> {
  let summary = "Refuse TDM operations on a chip that has no TDM";
  let description = [{
    The AMDGPU back end aborts on an instruction that the chip lacks. This pass
    reports it first, at the operation.
  }];
  let options = [
    Option<"chip", "chip", "std::string", /*default=*/"\"gfx1250\"",
           "The chip to compile for">,
  ];
}

def ExpandDescriptorsPass : Pass<"tdm-expand-descriptors"> {
  let summary = "Expand descriptors of memrefs into `tdm.encode_descriptor`";
  let description = [{
    Rewrites `tdm.make_descriptor` and `tdm.make_gather_descriptor` as address
    arithmetic and a `tdm.encode_descriptor`, and `tdm.barrier_wait` as a loop.

    The hardware pads only loads, so a store from a padded tile gets a
    descriptor of its own, with a wider tile whose surplus is out of bounds.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "memref::MemRefDialect", "scf::SCFDialect"
  ];
}

def LowerVectorsPass : Pass<"tdm-lower-vectors"> {
  let summary = "Rewrite vector operations as those that convert to LLVM";
  let description = [{
    `convert-gpu-to-rocdl` converts only simple vector operations, and
    `convert-vector-to-llvm` does not know the GPU dialect's address spaces.
    This pass unrolls transposes, contractions, transfers and the like, and
    leaves the conversion to the former.
  }];
  let dependentDialects = ["vector::VectorDialect"];
}

def ConvertTDMToROCDLPass : Pass<"convert-tdm-to-rocdl"> {
  let summary = "Lower TDM operations to the ROCDL and LLVM dialects";
  let description = [{
    A descriptor becomes a struct of its four groups of dwords. The passes that
    expand into `tdm.encode_descriptor` must have run.

    `convert-gpu-to-rocdl` applies the same patterns, and also converts the
    descriptors that cross blocks and calls. Use this pass to lower TDM alone.
  }];
  let dependentDialects = ["LLVM::LLVMDialect", "ROCDL::ROCDLDialect"];
}

#endif // TDM_PASSES_TD
