//===- Passes.td - TDM transformations ---------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_PASSES_TD
#define TDM_TRANSFORMS_PASSES_TD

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

def ExpandIterationPass : Pass<"tdm-expand-iteration"> {
  let summary = "Compute the passes of iterated descriptors at run time";
  let description = [{
    Expands `tdm.make_iterated_descriptor` into `tdm.encode_descriptor`, and a
    `tdm.require_multiple` on the rows of its tensor.
  }];
  let dependentDialects = ["arith::ArithDialect", "memref::MemRefDialect"];
}

def RecordSizeMultiplesPass : Pass<"tdm-record-size-multiples"> {
  let summary = "Record the sizes that a kernel requires, for its launcher";
  let description = [{
    Replaces the `tdm.require_multiple` operations of a kernel `NAME` with a
    constant `NAME.size_multiples`, which becomes a symbol of the code object.
    It holds pairs of 64-bit integers: the number of an argument, and what that
    must be a multiple of. Arguments are numbered as they are passed, with a
    memref as two pointers, an offset, its sizes and its strides.

    A requirement with `or_trap` also becomes a `tdm.assert`.
  }];
  let dependentDialects = ["arith::ArithDialect", "memref::MemRefDialect"];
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

def GuardDescriptorsPass : Pass<"tdm-guard-descriptors"> {
  let summary = "Check the fields of descriptors that are not static";
  let description = [{
    Puts a `tdm.guard` on each `tdm.encode_descriptor` and update whose operands
    could give the hardware a field that it would misread. Then refuses the
    guards and assertions that are false, and drops those that cannot fail. The
    other guards become a `tdm.assert` before each transfer, except where their
    descriptor crosses a block or a call.

    Run it after `canonicalize`, which finds the constants, and before
    `tdm-hoist-descriptors`, whose updates need no check.
  }];
  let dependentDialects = ["arith::ArithDialect", "vector::VectorDialect"];
}

def HoistDescriptorsPass : Pass<"tdm-hoist-descriptors"> {
  let summary = "Build a K loop's descriptors once, and update them in it";
  let description = [{
    Finds each `tdm.encode_descriptor` in an `scf.for` whose global address
    advances by the same amount in every step, and in which nothing else changes
    but the LDS address and the remaining extents. The descriptor is built
    before the loop, and only the fields that change are replaced inside it.

    The loop carries the address in 64 bits, so it may move in either direction
    by any amount, and across a 4 GiB boundary. Other descriptors are left as
    they are.

    A `tdm.assert` that would give the same answer in every step moves before
    the loop too.
  }];
  let dependentDialects = ["arith::ArithDialect", "memref::MemRefDialect"];
}

def ProtectMasksPass : Pass<"tdm-protect-masks"> {
  let summary = "Make each masked operation unlike any other";
  let description = [{
    `cse` replaces the operation in a `vector.mask` by an equal one outside it,
    and so drops the mask. This pass gives each an attribute of its own.
  }];
}

def LowerVectorsPass : Pass<"tdm-lower-vectors"> {
  let summary = "Rewrite vector operations as those that convert to LLVM";
  let description = [{
    `convert-gpu-to-rocdl` converts only simple vector operations, and
    `convert-vector-to-llvm` does not know the GPU dialect's address spaces.
    This pass unrolls transposes, contractions, transfers and the like, and
    leaves the conversion to the former.
  }];
  let dependentDialects = ["ub::UBDialect", "vector::VectorDialect"];
}

def LowerMathPass : Pass<"tdm-lower-math"> {
  let summary = "Lower `math` to plain arithmetic and the device library";
  let description = [{
    Expands the operations and rounding modes that MLIR cannot convert for AMD
    GPUs, and turns the transcendental functions into calls of `ocml`.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "LLVM::LLVMDialect", "math::MathDialect",
    "scf::SCFDialect", "vector::VectorDialect"
  ];
}

def LowerCollectivesPass : Pass<"tdm-lower-collectives"> {
  let summary = "Lower reductions and shuffles over a wave or a workgroup";
  let description = [{
    A reduction takes five or six shuffles if all lanes of the wave are active,
    and otherwise visits those that are. Each `gpu.all_reduce` also gets a value
    in LDS for each wave, and two barriers.
  }];
  let options = [
    Option<"waveSize", "wave-size", "unsigned", /*default=*/"32",
           "The lanes of a wave">,
  ];
  let dependentDialects = [
    "arith::ArithDialect", "math::MathDialect", "memref::MemRefDialect",
    "ROCDL::ROCDLDialect", "scf::SCFDialect", "vector::VectorDialect"
  ];
}

def LowerIdsPass : Pass<"tdm-lower-ids"> {
  let summary = "Lower the ids and sizes of clusters, and the number of waves";
  let dependentDialects = ["arith::ArithDialect", "LLVM::LLVMDialect"];
}

def LowerAssertsPass : Pass<"tdm-lower-asserts"> {
  let summary = "Make a failed `cf.assert` print its line and message, and trap";
  let dependentDialects = ["LLVM::LLVMDialect", "scf::SCFDialect"];
}

def PlaceAllocasPass : Pass<"tdm-place-allocas"> {
  let summary = "Allocate a thread's memory in private space, at a function's start";
  let description = [{
    The back end has a stack only in the private address space, and gives a fixed
    place only to what the entry block allocates.
  }];
  let dependentDialects = ["gpu::GPUDialect"];
}

def CheckLoweredPass : Pass<"tdm-check-lowered"> {
  let summary = "Report the first operation that is neither LLVM nor ROCDL";
  let description = [{
    The translation to LLVM IR would fail too, but at a cast beside the
    operation, and with a page of IR.
  }];
}

def ClusterAttrPass : Pass<"tdm-cluster-attr"> {
  let summary = "Hand `rocdl.cluster_dims` to the back end";
  let description = [{
    LLVM's translation ignores the string attribute `rocdl.cluster_dims`. On
    each `llvm.func`, this pass moves it to the end of `passthrough` as
    `amdgpu-cluster-dims`. The string is not validated.
  }];
}

#endif // TDM_TRANSFORMS_PASSES_TD
