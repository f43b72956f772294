//===- TDMOps.td - TDM operations --------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TDMOPS_TD
#define TDM_TDMOPS_TD

include "TDM/TDMBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TDM_MakeDescriptorOp : TDM_Op<"make_descriptor",
    [Pure, AllElementTypesMatch<["tensor", "tile"]>]> {
  let summary = "Pair a tile of a global tensor with a buffer in LDS";
  let description = [{
    Describes the part of `tensor` that starts at `offsets` and has the shape
    of `tile`. Nothing is moved until `tdm.load` or `tdm.store`.

    `tensor` is a 2-D memref in global memory with contiguous rows. Its extents,
    row stride and offset may be dynamic. `tile` is a contiguous memref of
    static shape in workgroup memory. Elements have 8, 16, 32 or 64 bits.

    The tile may overhang the end of the tensor, or lie wholly past it. The
    behaviour is undefined if a dynamic offset is negative, or if a dynamic
    stride is negative or needs more than 48 bits.

    Example:

    ```mlir
    %descriptor = tdm.make_descriptor %matrix[%row, 0], %tile
        : memref<?x?xf16>, memref<16x64xf16, #gpu.address_space<workgroup>>
    ```
  }];

  let arguments = (ins AnyStridedMemRef:$tensor,
                       Variadic<Index>:$offsets,
                       DenseI64ArrayAttr:$static_offsets,
                       AnyStridedMemRef:$tile);
  let results = (outs TDM_DescriptorType:$descriptor);
  let assemblyFormat = [{
    $tensor `` custom<DynamicIndexList>($offsets, $static_offsets) `,` $tile
    attr-dict `:` type($tensor) `,` type($tile)
  }];
  let hasVerifier = 1;
}

class TDM_TransferOp<string mnemonic>
    : TDM_Op<mnemonic, [MemoryEffects<[MemRead, MemWrite]>]> {
  let arguments = (ins TDM_DescriptorType:$descriptor);
  let assemblyFormat = "$descriptor attr-dict";
}

def TDM_LoadOp : TDM_TransferOp<"load"> {
  let summary = "Start copying a tile from global memory to LDS";
  let description = [{
    Elements past the end of the tensor arrive as zeros. The tile must not be
    touched until a `tdm.wait` has seen the transfer finish.

    The transfer happens once for each wave that reaches the op, whichever of
    its lanes are active. It is not ordered after earlier loads and stores,
    even those of the same wave: put a `gpu.barrier` between them.

    Example:

    ```mlir
    tdm.load %descriptor
    ```
  }];
}

def TDM_StoreOp : TDM_TransferOp<"store"> {
  let summary = "Start copying a tile from LDS to global memory";
  let description = [{
    Elements past the end of the tensor are dropped. The tile must not be
    written until a `tdm.wait` has seen the transfer finish.

    As with `tdm.load`, the transfer happens once for each wave, and needs a
    `gpu.barrier` to order it after the stores that filled the tile.

    Example:

    ```mlir
    tdm.store %descriptor
    ```
  }];
}

def TDM_WaitOp : TDM_Op<"wait", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Wait until at most `count` transfers of this wave remain";
  let description = [{
    A wave's transfers finish in the order in which it started them. To share a
    loaded tile with other waves, follow the wait with a `gpu.barrier`.

    Example:

    ```mlir
    tdm.load %first
    tdm.load %second
    tdm.wait 1  // %first has arrived.
    ```
  }];

  let arguments = (ins I32Attr:$count);
  let assemblyFormat = "$count attr-dict";
  let hasVerifier = 1;
}

#endif // TDM_TDMOPS_TD
