//===- AtomOps.td - Tiled atoms ----------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_ATOMOPS_TD
#define TDM_IR_ATOMOPS_TD

include "TDM/IR/TDMTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class TDM_MakeTiledAtomOp<string direction>
    : TDM_Op<"make_tiled_tdm_" # direction # "_atom",
             [Pure, InferTypeOpAdaptor]> {
  let arguments = (ins
    AnyStridedMemRef:$tensor,
    TDM_LayoutAttr:$lds_layout,
    DenseI64ArrayAttr:$tiler,
    DefaultValuedAttr<I64Attr, "1">:$num_warps,
    DefaultValuedAttr<BoolAttr, "true">:$init_boundary_check,
    UnitAttr:$atomic_barrier,
    DefaultValuedAttr<I64Attr, "0">:$cache_modifier,
    OptionalAttr<TypeAttr>:$internal_type);
  let results = (outs TDM_AtomType:$atom, TDM_CoordsType:$coords);
  let assemblyFormat = [{
    $tensor `,` qualified($lds_layout) `,` custom<Tiler>($tiler)
    oilist(`num_warps` `(` $num_warps `)`
         | `init_boundary_check` `(` $init_boundary_check `)`
         | `atomic_barrier` $atomic_barrier
         | `cache_modifier` `(` $cache_modifier `)`
         | `internal_type` `(` $internal_type `)`)
    attr-dict `:` type($tensor)
  }];
}

def TDM_MakeTiledLoadAtomOp : TDM_MakeTiledAtomOp<"load"> {
  let summary = "Derive how to load the tiles of a tensor into an LDS layout";
  let description = [{
    `tiler` is the number of elements that a tile takes from each mode of
    `tensor`; modes that are left out count as 1. `lds_layout` says where they
    go. It may have one kind of gap, which becomes the hardware's padding.

    `num_warps` waves share each tile. `init_boundary_check` starts the atom
    with a check on every mode. With `atomic_barrier`, each instruction arrives
    at an LDS barrier. `cache_modifier` is the cache policy.

    `internal_type` moves several elements as one wider one. Their number must
    divide the contiguous extent and the other strides. Dynamic ones are checked
    through a `tdm.require_multiple` with `or_trap`.

    Example:

    ```mlir
    %atom, %coords = tdm.make_tiled_tdm_load_atom %matrix,
        #tdm.layout<(128, 64):(72, 1)>, (128, 64) num_warps(4) : memref<?x?xf16>
    ```
  }];
}

def TDM_MakeTiledStoreAtomOp : TDM_MakeTiledAtomOp<"store"> {
  let summary = "Derive how to store the tiles of a tensor from an LDS layout";
  let description = [{
    Like `tdm.make_tiled_tdm_load_atom`, but the layout must have no gap.

    Example:

    ```mlir
    %atom, %coords = tdm.make_tiled_tdm_store_atom %matrix,
        #tdm.layout<(128, 64):(64, 1)>, (128, 64) : memref<?x?xf16>
    ```
  }];
}

def TDM_MakeAtomOp : TDM_Op<"make_atom", [Pure, AttrSizedOperandSegments,
    TypesMatchWith<"coords have the tensor's shape", "atom", "coords",
      "CoordsType::get($_self.getContext(), "
      "::llvm::cast<AtomType>($_self).getTensor().getShape())">]> {
  let summary = "Make an atom from its run-time arguments";
  let description = [{
    What `tdm-expand-atoms` makes of a tiled atom. It takes the tensor's byte
    address, and those extents and strides of the descriptor's axes that the
    type leaves dynamic: outermost first, and in elements after the recast. The
    dynamic extents of modes with a stride of 0 and no axis come last. No bound
    is checked until `tdm.set_atom_state` asks for it.

    Example:

    ```mlir
    %atom, %coords = tdm.make_atom %base extents[%m, %n] strides[%n] : !atom
    ```
  }];

  let arguments = (ins I64:$base, Variadic<Index>:$extents,
                       Variadic<Index>:$strides);
  let results = (outs TDM_AtomType:$atom, TDM_CoordsType:$coords);
  let assemblyFormat = [{
    $base `extents` `[` $extents `]` `strides` `[` $strides `]` attr-dict
    `:` qualified(type($atom))
  }];
  let hasVerifier = 1;
}

def TDM_SetAtomStateOp : TDM_Op<"set_atom_state",
    [Pure, AttrSizedOperandSegments, AllTypesMatch<["atom", "result"]>]> {
  let summary = "Give an atom with some of its state replaced";
  let description = [{
    `boundary_check` has a flag for each mode of the tensor: 0, 1, or an `i32`
    that counts unless it is zero. Along a checked mode, a load zero-fills and a
    store drops what lies past the end. `tdm-expand-atoms` rewrites it as
    `boundary_check_axes`, which has a flag for each axis of the descriptor,
    outermost first. Modes that share an axis are all checked if one of them is,
    and a mode without an axis shares the innermost.

    `atomic_barrier_addr` names the barrier, which is otherwise at LDS address
    0, of an atom that has `atomic_barrier`. A copy traps if its share starts at
    that address. `workgroup_mask` and `early_timeout` are for loads, and start
    at 0. A timeout needs a mask.

    Example:

    ```mlir
    %inner = tdm.set_atom_state %atom boundary_check[0, %is_last]
        workgroup_mask(%mask) : !atom
    ```
  }];

  let arguments = (ins
    TDM_AtomType:$atom,
    Variadic<I32>:$boundary_check,
    OptionalAttr<DenseI64ArrayAttr>:$static_boundary_check,
    Variadic<I32>:$boundary_check_axes,
    OptionalAttr<DenseI64ArrayAttr>:$static_boundary_check_axes,
    Optional<MemRefOf<[I64]>>:$atomic_barrier_addr,
    Optional<I16>:$workgroup_mask,
    Optional<I1>:$early_timeout);
  let results = (outs TDM_AtomType:$result);
  let assemblyFormat = [{
    $atom
    (`boundary_check` ``
      custom<DynamicIndexList>($boundary_check, $static_boundary_check)^)?
    (`boundary_check_axes` `` custom<DynamicIndexList>($boundary_check_axes,
      $static_boundary_check_axes)^)?
    (`atomic_barrier_addr` `(` $atomic_barrier_addr^ `:`
      type($atomic_barrier_addr) `)`)?
    (`workgroup_mask` `(` $workgroup_mask^ `)`)?
    (`early_timeout` `(` $early_timeout^ `)`)?
    attr-dict `:` qualified(type($atom))
  }];
  let hasVerifier = 1;
}

def TDM_TileAtOp : TDM_Op<"tile_at", [Pure, InferTypeOpAdaptor]> {
  let summary = "Take a tile of a coordinate tensor";
  let description = [{
    The tile starts at `offsets`, which count elements, and has the shape of
    `tiler`. It may overhang the end. A copy traps if the tile starts at a
    negative coordinate, or inside an element after the atom's recast.

    Example:

    ```mlir
    %tile = tdm.tile_at %coords[%row, 0], (128, 64) : !tdm.coords<?x?>
    ```
  }];

  let arguments = (ins TDM_CoordsType:$coords, Variadic<Index>:$offsets,
                       DenseI64ArrayAttr:$static_offsets,
                       DenseI64ArrayAttr:$tiler);
  let results = (outs TDM_CoordsType:$tile);
  let assemblyFormat = [{
    $coords `` custom<DynamicIndexList>($offsets, $static_offsets) `,`
    custom<Tiler>($tiler) attr-dict `:` qualified(type($coords))
  }];
  let hasVerifier = 1;
}

class TDM_IsShareOfAtom<string share, string type>
    : TypesMatchWith<share # " is a share of the atom's tile", "atom", share,
                     type # "::get(::llvm::cast<AtomType>($_self))">;

def TDM_PartitionOp : TDM_Op<"tdm_partition", [Pure,
    TDM_IsShareOfAtom<"lds_share", "LdsShareType">,
    TDM_IsShareOfAtom<"coords_share", "CoordsShareType">]> {
  let summary = "Give one wave its share of a tile";
  let description = [{
    Cuts the tile into `num_warps` equal pieces that follow each other in LDS.
    `warp_layout` maps `warp_coord` to the number of this wave's piece. The
    coordinate is one index, or one for each outermost entry of the layout, and
    is taken modulo the size of that. An atom for one wave needs neither.

    `lds` is contiguous storage that the atom's LDS layout addresses, gaps
    included. Its own shape does not matter.

    Example:

    ```mlir
    %lds_share, %coords_share = tdm.tdm_partition %atom, %lds, %tile
        by #tdm.layout<4:1>[%wave]
        : !atom, memref<128x72xf16, 3>, !tdm.coords<128x64>
    ```
  }];

  let arguments = (ins TDM_AtomType:$atom, AnyStridedMemRef:$lds,
                       TDM_CoordsType:$tile,
                       OptionalAttr<TDM_LayoutAttr>:$warp_layout,
                       Variadic<Index>:$warp_coord);
  let results = (outs TDM_LdsShareType:$lds_share,
                      TDM_CoordsShareType:$coords_share);
  let assemblyFormat = [{
    $atom `,` $lds `,` $tile
    (`by` qualified($warp_layout)^ `` `[` $warp_coord `]`)? attr-dict
    `:` qualified(type($atom)) `,` type($lds) `,` qualified(type($tile))
  }];
  let hasVerifier = 1;
}

def TDM_CopyOp : TDM_Op<"copy", [MemoryEffects<[MemRead, MemWrite]>,
    TDM_IsShareOfAtom<"lds_share", "LdsShareType">,
    TDM_IsShareOfAtom<"coords_share", "CoordsShareType">]> {
  let summary = "Start copying a wave's share of a tile";
  let description = [{
    Starts a `tdm.load` or `tdm.store`, as the atom says, for each instruction
    of the share. Each counts as one transfer for `tdm.wait`, and as one arrival
    at the atom's barrier.

    The hardware cannot clip the later passes of an instruction that iterates.
    Where they would leave the tensor, each pass is a transfer of its own, and
    only the last arrives. A `tdm.wait` then waits for no less than it would.

    Example:

    ```mlir
    tdm.copy %atom, %lds_share, %coords_share : !atom
    ```
  }];

  let arguments = (ins TDM_AtomType:$atom, TDM_LdsShareType:$lds_share,
                       TDM_CoordsShareType:$coords_share);
  let assemblyFormat = [{
    $atom `,` $lds_share `,` $coords_share attr-dict `:` qualified(type($atom))
  }];
}

#endif // TDM_IR_ATOMOPS_TD
