//===- TDMOps.td - TDM operations --------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_TDMOPS_TD
#define TDM_IR_TDMOPS_TD

include "TDM/IR/GuardOps.td"
include "TDM/IR/TDMBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

//===----------------------------------------------------------------------===//
// Descriptors from memrefs
//===----------------------------------------------------------------------===//

def TDM_Barrier : StridedMemRefOf<[I64]>;
def TDM_RowIndices : FixedVectorOfRankAndType<[1], [I16, I32]>;

class TDM_MakeOp<string mnemonic> : TDM_Op<mnemonic,
    [Pure, AttrSizedOperandSegments, AllElementTypesMatch<["tensor", "tile"]>]> {
  dag signals = (ins Optional<TDM_Barrier>:$barrier,
                     Optional<I16>:$workgroup_mask,
                     Optional<I1>:$early_timeout);
  string signalsFormat = [{
    (`barrier` `(` $barrier^ `:` type($barrier) `)`)?
    (`multicast` $workgroup_mask^)? (`early_timeout` $early_timeout^)?
  }];
  let results = (outs TDM_DescriptorType:$descriptor);
  let hasVerifier = 1;
}

def TDM_MakeDescriptorOp : TDM_MakeOp<"make_descriptor"> {
  let summary = "Pair a tile of a global tensor with a buffer in LDS";
  let description = [{
    Describes the part of `tensor` that starts at `offsets` and has the shape
    of `tile`. Nothing is moved until `tdm.load` or `tdm.store`.

    `tensor` is a memref of rank 1 to 5 in global memory, whose innermost
    stride is 1. Its extents, other strides and offset may be dynamic. `tile`
    is a row-major memref of static shape and strides in workgroup memory.
    Elements have 8, 16, 32 or 64 bits. One regular gap in the tile's strides
    becomes padding, which transfers skip: 4 to 512 bytes in whole dwords, after
    every power of two from 8 to 1,024 bytes.

    The tile may overhang the end of the tensor, or lie wholly past it. A
    transfer traps if an offset is negative, or if it would step by a stride
    that is negative or needs more than 48 bits.

    With `step`, one transfer makes several passes. `tile` then has one more
    dimension, and pass `i` moves `tile[i]` at `offsets + i * step`. A dynamic
    number of `passes`, from 1 to that dimension's extent, stops early. The
    hardware clips every pass as it does the first, so a transfer traps if a
    later pass would overrun the tensor.

    A transfer arrives at `barrier` once its data has moved. `multicast` has a
    bit for each workgroup of the cluster that makes the same load, and
    `early_timeout` serves those that have asked without waiting for the rest.

    Example:

    ```mlir
    %plain = tdm.make_descriptor %matrix[%row, 0], %tile
        : memref<?x?xf16>, memref<16x64xf16, 3>
    %padded = tdm.make_descriptor %matrix[%row, 0], %rows
        barrier(%full : memref<i64, 3>) multicast %mask
        : memref<?x?xf16>, memref<16x64xf16, strided<[72, 1]>, 3>
    %every_other_row = tdm.make_descriptor %matrix[0, 0], %passes step [2, 0]
        : memref<?x?xf16>, memref<8x1x64xf16, 3>
    ```
  }];

  let arguments = !con((ins AnyStridedMemRef:$tensor,
                            Variadic<Index>:$offsets,
                            DenseI64ArrayAttr:$static_offsets,
                            AnyStridedMemRef:$tile,
                            OptionalAttr<DenseI64ArrayAttr>:$step,
                            Optional<Index>:$passes), signals);
  let assemblyFormat = [{
    $tensor `` custom<DynamicIndexList>($offsets, $static_offsets) `,` $tile
    (`step` $step^)? (`passes` $passes^)?
  }] # signalsFormat # "attr-dict `:` type($tensor) `,` type($tile)";
}

def TDM_MakeGatherDescriptorOp : TDM_MakeOp<"make_gather_descriptor"> {
  let summary = "Pair chosen rows of a global matrix with a buffer in LDS";
  let description = [{
    Row `j` of `tile` stands for row `rows[j]` of `tensor`, from `column` on.
    `tdm.load` gathers the rows, and `tdm.store` scatters them. The rest is as
    in `tdm.make_descriptor`.

    `rows` holds up to 16 unsigned indices of 16 bits, or 8 of 32 bits. They may
    repeat and come in any order. The hardware skips an index past the tensor's
    end only in a list that never decreases, so a transfer traps on any other.

    Example:

    ```mlir
    %descriptor = tdm.make_gather_descriptor %table[%rows, 0], %tile
        : memref<?x?xf16>, vector<8xi32>, memref<8x64xf16, 3>
    ```
  }];

  let arguments = !con((ins AnyStridedMemRef:$tensor,
                            TDM_RowIndices:$rows,
                            Optional<Index>:$column,
                            OptionalAttr<I64Attr>:$static_column,
                            AnyStridedMemRef:$tile), signals);
  let assemblyFormat = [{
    $tensor `[` $rows `,` custom<MixedIndex>($column, $static_column) `]` `,`
    $tile
  }] # signalsFormat # [{
    attr-dict `:` type($tensor) `,` type($rows) `,` type($tile)
  }];
}

//===----------------------------------------------------------------------===//
// Descriptors from fields
//===----------------------------------------------------------------------===//

def TDM_AddressOp : TDM_Op<"address", [Pure]> {
  let summary = "The byte address of a memref's first element";
  let description = [{
    Gives an `i64` for global memory, and an `i32` for workgroup memory.

    Example:

    ```mlir
    %global = tdm.address %matrix : memref<?x?xf16> -> i64
    %lds = tdm.address %tile : memref<16x64xf16, 3> -> i32
    ```
  }];

  let arguments = (ins AnyStridedMemRef:$memref);
  let results = (outs AnyTypeOf<[I32, I64]>:$address);
  let assemblyFormat = "$memref attr-dict `:` type($memref) `->` type($address)";
  let hasVerifier = 1;
}

def TDM_EncodeDescriptorOp : TDM_Op<"encode_descriptor",
    [Pure, AttrSizedOperandSegments]> {
  let summary = "Pack the hardware's fields into a descriptor";
  let description = [{
    Every other way to build a descriptor expands into this one. Addresses are
    in bytes, and all else is in elements, outermost first.

    `global` is the address of the tile's first element, and `extents` are what
    remains of the tensor from there. A dynamic extent is signed, and is clamped
    to 0 to 2^32 - 1. A transfer traps if another dynamic value does not fit its
    field. The last of `strides` is 1.

    The fields mean what they do to the hardware. This op does not know where
    the tensor ends beyond the first pass, and cannot keep later ones inside it.

    | Clause | Meaning |
    |---|---|
    | `pad A every I` | a load skips `A` elements of LDS after each `I`; a store does not |
    | `iterate N lds_increment L global_increment G` | `N` passes, from 1 to 256, each `L` and `G` further on; for rank 2 or 3, without padding |
    | `gather(%rows : type)` | the tensor's row for each row of the tile; for rank 2, without iteration |
    | `barrier %address` | the LDS barrier to arrive at, aligned to 8 bytes |
    | `multicast %mask`, `early_timeout %flag` | as in `tdm.make_descriptor` |

    Example:

    ```mlir
    %descriptor = tdm.encode_descriptor global %global lds %lds element_bytes 2
        extents [%rows, 4096] strides [4096, 1] tile [128, 64] pad 8 every 64
    ```
  }];

  let arguments = (ins I64:$global_address,
                       I32:$lds_address,
                       I64Attr:$element_bytes,
                       Variadic<Index>:$extents,
                       DenseI64ArrayAttr:$static_extents,
                       Variadic<Index>:$strides,
                       DenseI64ArrayAttr:$static_strides,
                       DenseI64ArrayAttr:$tile,
                       OptionalAttr<I64Attr>:$pad_amount,
                       OptionalAttr<I64Attr>:$pad_interval,
                       Optional<Index>:$passes,
                       OptionalAttr<I64Attr>:$static_passes,
                       Optional<Index>:$lds_increment,
                       OptionalAttr<I64Attr>:$static_lds_increment,
                       Optional<Index>:$global_increment,
                       OptionalAttr<I64Attr>:$static_global_increment,
                       Optional<TDM_RowIndices>:$gather_rows,
                       Optional<I32>:$barrier_address,
                       Optional<I16>:$workgroup_mask,
                       Optional<I1>:$early_timeout);
  let results = (outs TDM_DescriptorType:$descriptor);
  let assemblyFormat = [{
    `global` $global_address `lds` $lds_address `element_bytes` $element_bytes
    `extents` custom<DynamicIndexList>($extents, $static_extents)
    `strides` custom<DynamicIndexList>($strides, $static_strides)
    `tile` $tile
    (`pad` $pad_amount^ `every` $pad_interval)?
    (`iterate` custom<MixedIndex>($passes, $static_passes)^
     `lds_increment` custom<MixedIndex>($lds_increment, $static_lds_increment)
     `global_increment`
     custom<MixedIndex>($global_increment, $static_global_increment))?
    (`gather` `(` $gather_rows^ `:` type($gather_rows) `)`)?
    (`barrier` $barrier_address^)?
    (`multicast` $workgroup_mask^)? (`early_timeout` $early_timeout^)?
    attr-dict
  }];
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "const DescriptorFields &":$fields)>];
  let extraClassDeclaration = [{
    /// The inverse of the builder.
    DescriptorFields getFields();
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

class TDM_TransferOp<string mnemonic>
    : TDM_Op<mnemonic, [MemoryEffects<[MemRead, MemWrite]>]> {
  let arguments = (ins TDM_DescriptorType:$descriptor,
                       DefaultValuedAttr<I32Attr, "0">:$cache_policy);
  let assemblyFormat = "$descriptor (`cache_policy` $cache_policy^)? attr-dict";
  let hasVerifier = 1;
}

def TDM_LoadOp : TDM_TransferOp<"load"> {
  let summary = "Start copying a tile from global memory to LDS";
  let description = [{
    Elements past the end of the tensor arrive as zeros. The tile must not be
    touched until a `tdm.wait` has seen the transfer finish.

    The transfer happens once for each wave that reaches the op, whichever of
    its lanes are active. It is not ordered after earlier loads and stores,
    even those of the same wave: put a `gpu.barrier` between them.

    `cache_policy` has the temporal hint in bits 2:0 and the scope in bits 4:3.

    Example:

    ```mlir
    tdm.load %descriptor
    tdm.load %streamed cache_policy 1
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

//===----------------------------------------------------------------------===//
// LDS barriers
//===----------------------------------------------------------------------===//

def TDM_BarrierInitOp : TDM_Op<"barrier_init"> {
  let summary = "Set up an LDS barrier";
  let description = [{
    A barrier is a memref of one `i64` in workgroup memory. Each transfer whose
    descriptor names it arrives once, and every `arrivals` of them, from 1 to
    65,536, complete a phase. Put a `gpu.barrier` between this op and any use.

    Example:

    ```mlir
    tdm.barrier_init %full arrivals 2 : memref<i64, 3>
    ```
  }];

  let arguments = (ins Arg<TDM_Barrier, "", [MemWrite]>:$barrier,
                       I64Attr:$arrivals);
  let assemblyFormat =
      "$barrier `arrivals` $arrivals attr-dict `:` type($barrier)";
  let hasVerifier = 1;
}

def TDM_BarrierTestOp : TDM_Op<"barrier_test",
    [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Ask whether a phase of an LDS barrier is complete";
  let description = [{
    Phases are numbered from 0. Only the parity of `phase` counts, so it must be
    the phase under way or the one before. Once the answer is true, the wave may
    touch the tiles of that phase's transfers, whichever wave started them.

    Example:

    ```mlir
    %done = tdm.barrier_test %full phase %step : memref<i64, 3>
    ```
  }];

  let arguments = (ins TDM_Barrier:$barrier, Index:$phase);
  let results = (outs I1:$complete);
  let assemblyFormat = "$barrier `phase` $phase attr-dict `:` type($barrier)";
  let hasVerifier = 1;
}

def TDM_BarrierWaitOp : TDM_Op<"barrier_wait",
    [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Wait until a phase of an LDS barrier is complete";
  let description = [{
    Repeats `tdm.barrier_test` until it is true.

    Example:

    ```mlir
    tdm.barrier_wait %full phase %step : memref<i64, 3>
    ```
  }];

  let arguments = (ins TDM_Barrier:$barrier, Index:$phase);
  let assemblyFormat = "$barrier `phase` $phase attr-dict `:` type($barrier)";
  let hasVerifier = 1;
}

#endif // TDM_IR_TDMOPS_TD
