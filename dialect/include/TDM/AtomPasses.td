//===- AtomPasses.td - Passes for tiled atoms --------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_ATOMPASSES_TD
#define TDM_ATOMPASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandAtomsPass : Pass<"tdm-expand-atoms"> {
  let summary = "Give tiled atoms their run-time arguments";
  let description = [{
    Replaces each tiled atom by a `tdm.make_atom` of the tensor's address,
    extents and strides, and rewrites `boundary_check`, which speaks of the
    tensor's modes, as `boundary_check_axes`.
  }];
  let dependentDialects = ["arith::ArithDialect", "memref::MemRefDialect"];
}

def LowerAtomsPass : Pass<"tdm-lower-atoms"> {
  let summary = "Lower copies by atoms to descriptors and transfers";
  let description = [{
    Each `tdm.copy` becomes a `tdm.encode_descriptor` and a `tdm.load` or
    `tdm.store`, in a loop if it takes several instructions. Atoms, coordinates
    and shares dissolve into integers. They may pass through `scf` operations,
    but not through calls. Run `tdm-expand-atoms` first.
  }];
  let dependentDialects = ["arith::ArithDialect", "scf::SCFDialect"];
}

def ClusterAttrPass : Pass<"tdm-cluster-attr"> {
  let summary = "Hand `rocdl.cluster_dims` to the back end";
  let description = [{
    LLVM's translation ignores the string attribute `rocdl.cluster_dims`. On
    each `llvm.func`, this pass moves it to the end of `passthrough` as
    `amdgpu-cluster-dims`. The string is not validated.
  }];
}

#endif // TDM_ATOMPASSES_TD
