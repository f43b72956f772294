//===- LoopPasses.td - Passes for loops --------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_LOOPPASSES_TD
#define TDM_LOOPPASSES_TD

include "mlir/Pass/PassBase.td"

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
  }];
  let dependentDialects = ["arith::ArithDialect", "memref::MemRefDialect"];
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
  }];
  let dependentDialects = ["memref::MemRefDialect"];
}

#endif // TDM_LOOPPASSES_TD
