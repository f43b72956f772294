//===- GuardOps.td - Checks at run time --------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_GUARDOPS_TD
#define TDM_IR_GUARDOPS_TD

include "TDM/IR/TDMBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TDM_GuardOp : TDM_Op<"guard", [Pure]> {
  let summary = "Make a descriptor's transfers trap unless a condition holds";
  let description = [{
    Gives `descriptor` if `condition` is true, and else a null descriptor, whose
    `count` is 0. `tdm.load` and `tdm.store` trap on that, whatever updates it
    has been through. So a kernel may build a descriptor that it never uses,
    such as the one before the first tile.

    `message` says what must hold. It is the compiler's error if the condition
    is a constant that is false.

    Example:

    ```mlir
    %checked = tdm.guard %descriptor, %is_inside, "the row must not be negative"
    ```
  }];

  let arguments = (ins TDM_DescriptorType:$descriptor, I1:$condition,
                       StrAttr:$message);
  let results = (outs TDM_DescriptorType:$guarded);
  let assemblyFormat = "$descriptor `,` $condition `,` $message attr-dict";
  let hasFolder = 1;
}

def TDM_AssertOp : TDM_Op<"assert"> {
  let summary = "Trap unless a condition holds";
  let description = [{
    Unlike `cf.assert`, this needs no library and prints nothing. `message` is
    as in `tdm.guard`.

    Example:

    ```mlir
    tdm.assert %is_even, "the width must be even"
    ```
  }];

  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

#endif // TDM_IR_GUARDOPS_TD
