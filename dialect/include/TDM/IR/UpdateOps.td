//===- UpdateOps.td - Updates of a built descriptor --------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_UPDATEOPS_TD
#define TDM_IR_UPDATEOPS_TD

include "TDM/IR/TDMBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TDM_GetAddrOp : TDM_Op<"get_addr", [Pure]> {
  let summary = "Read the two dwords that hold a descriptor's global address";
  let description = [{
    `lo` is bits 31:0 of the address. `hi` is the rest of it, with the
    descriptor's type in bits 31:30.

    Example:

    ```mlir
    %lo, %hi = tdm.get_addr %descriptor
    ```
  }];

  let arguments = (ins TDM_DescriptorType:$descriptor);
  let results = (outs I32:$lo, I32:$hi);
  let assemblyFormat = "operands attr-dict";
}

def TDM_AddAddrWithCarryOp : TDM_Op<"add_addr_with_carry", [Pure]> {
  let summary = "Add a number of bytes to the address dwords of a descriptor";
  let description = [{
    The carry out of `lo` goes into bits 29:0 of `hi`, and never reaches the
    type in bits 31:30. `delta` is unsigned, so it cannot move backwards.

    Example:

    ```mlir
    // (0xFFFFFF00, 0x80007F12) and 0x200 give (0x00000100, 0x80007F13).
    %new_lo, %new_hi = tdm.add_addr_with_carry %lo, %hi, %delta
    ```
  }];

  let arguments = (ins I32:$lo, I32:$hi, I32:$delta);
  let results = (outs I32:$new_lo, I32:$new_hi);
  let assemblyFormat = "operands attr-dict";
}

// Gives a copy of any kind of descriptor, with one field replaced.
class TDM_UpdateOp<string mnemonic, dag values> : TDM_Op<mnemonic, [Pure]> {
  let arguments = !con((ins TDM_DescriptorType:$descriptor), values);
  let results = (outs TDM_DescriptorType:$updated);
  let assemblyFormat = "operands attr-dict";
}

def TDM_UpdateAddrLoOp : TDM_UpdateOp<"update_addr_lo", (ins I32:$lo)> {
  let summary = "Replace the low dword of a descriptor's global address";
  let description = [{
    Nothing is carried, so this is wrong for a tensor that straddles a 4 GiB
    boundary, however small it is. Prefer `tdm.update_addr64`.

    Example:

    ```mlir
    %moved = tdm.update_addr_lo %descriptor, %lo
    ```
  }];
}

def TDM_UpdateAddrLoHiOp
    : TDM_UpdateOp<"update_addr_lo_hi", (ins I32:$lo, I32:$hi)> {
  let summary = "Replace both dwords of a descriptor's global address";
  let description = [{
    The dwords are taken as they are, so `hi` must hold the type bits, as it
    does when it comes from `tdm.get_addr`. A transfer traps if it does not.

    Example:

    ```mlir
    %moved = tdm.update_addr_lo_hi %descriptor, %lo, %hi
    ```
  }];
}

def TDM_UpdateAddr64Op
    : TDM_UpdateOp<"update_addr64", (ins I32:$lo, I32:$hi, I32:$delta)> {
  let summary = "Point a descriptor a number of bytes past a base, with carry";
  let description = [{
    The same as `tdm.add_addr_with_carry` followed by `tdm.update_addr_lo_hi`.
    The remaining extents do not shrink: for a ragged last tile, add a
    `tdm.update_tensor_dim`.

    Example:

    ```mlir
    %lo, %hi = tdm.get_addr %descriptor
    %moved = tdm.update_addr64 %descriptor, %lo, %hi, %delta
    ```
  }];
}

def TDM_UpdateLdsAddrOp : TDM_UpdateOp<"update_lds_addr", (ins I32:$address)> {
  let summary = "Replace a descriptor's LDS byte address";
  let description = [{
    Example:

    ```mlir
    %other_stage = tdm.update_lds_addr %descriptor, %address
    ```
  }];
}

def TDM_UpdateTensorDimOp
    : TDM_UpdateOp<"update_tensor_dim",
                   (ins I32Attr:$dim, Index:$remaining)> {
  let summary = "Replace the number of elements that remain in one dimension";
  let description = [{
    A descriptor does not tell its rank, so `dim` counts from the innermost
    dimension, as the fields `tensor_dim0` to `tensor_dim4` do. It must be below
    the rank. Where the compiler cannot tell, a transfer traps if the update has
    overwritten what iteration or gather keeps in a higher field.

    `remaining` counts from the start of the tile. It is signed, and is clamped
    to 0 to 2^32 - 1.

    Example:

    ```mlir
    %ragged = tdm.update_tensor_dim %descriptor[0], %columns
    ```
  }];

  let assemblyFormat = "$descriptor `[` $dim `]` `,` $remaining attr-dict";
  let hasVerifier = 1;
}

#endif // TDM_IR_UPDATEOPS_TD
