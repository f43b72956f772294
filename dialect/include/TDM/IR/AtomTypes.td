//===- AtomTypes.td - Layouts and atom types ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_ATOMTYPES_TD
#define TDM_IR_ATOMTYPES_TD

include "TDM/IR/TDMBase.td"

def TDM_LayoutAttr : AttrDef<TDM_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "A static map from coordinates to offsets, as shape:stride";
  let description = [{
    The shape and the stride are integers, or lists of them nested alike. An
    offset is the sum of each coordinate times its stride. A single index counts
    through a list with its first entry fastest.

    Example:

    ```mlir
    // Rows of 64 elements, with a gap of 8 after each.
    #tdm.layout<(128, 64):(72, 1)>
    // The same tile, with a gap of 64 after every 8 rows.
    #tdm.layout<((8, 16), 64):((64, 576), 1)>
    ```
  }];

  let parameters = (ins "::mlir::Attribute":$shape,
                        "::mlir::Attribute":$stride);
  let assemblyFormat = [{
    `<` custom<Nest>($shape) `` `:` `` custom<Nest>($stride) `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<Mode> getLeaves() const;
    ::llvm::SmallVector<LayoutAttr, 2> getOuterModes() const;
    int64_t getSize() const;
  }];
}

def TDM_AtomType : TypeDef<TDM_Dialect, "Atom"> {
  let mnemonic = "atom";
  let summary = "TDM atom";
  let description = [{
    A way to copy any tile of one tensor. The type repeats what the atom was
    made from, which fixes the box that one instruction moves, the padding, the
    passes and the map from the tensor's modes to the descriptor's axes. A value
    holds the tensor's address, extents and strides, and the state that
    `tdm.set_atom_state` changes.

    Example:

    ```mlir
    !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(128, 64):(72, 1)>, (128, 64),
              num_warps = 4>
    ```
  }];

  let parameters = (ins
    "bool":$isStore,
    "::mlir::MemRefType":$tensor,
    "LayoutAttr":$ldsLayout,
    "::mlir::DenseI64ArrayAttr":$tiler,
    DefaultValuedParameter<"int64_t", "1">:$num_warps,
    DefaultValuedParameter<"bool", "false">:$atomic_barrier,
    DefaultValuedParameter<"int64_t", "0">:$cache_modifier,
    OptionalParameter<"::mlir::Type">:$internal_type);
  let assemblyFormat = [{
    `<` custom<Direction>($isStore) `,` $tensor `,` qualified($ldsLayout) `,`
    custom<Tiler>($tiler)
    (`,` struct($num_warps, $atomic_barrier, $cache_modifier, $internal_type)^)?
    `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    AtomGeometry getGeometry() const;
  }];
}

def TDM_CoordsType : TypeDef<TDM_Dialect, "Coords"> {
  let mnemonic = "coords";
  let summary = "coordinate tensor";
  let description = [{
    A tensor, or a tile of it, whose elements are their own coordinates. It
    says where to copy without holding an address, which lets the atom work out
    how much of the tensor remains.

    Example:

    ```mlir
    !tdm.coords<?x64>
    ```
  }];

  let parameters = (ins ArrayRefParameter<"int64_t">:$shape);
  let assemblyFormat = "`<` custom<Shape>($shape) `>`";
}

class TDM_ShareType<string name, string side> : TypeDef<TDM_Dialect, name> {
  let mnemonic = side # "_share";
  let description = [{
    A result of `tdm.tdm_partition`. Its shape is the number of elements that
    one instruction moves, and the number of instructions.

    Example:

    ```mlir
    !tdm.}] # mnemonic # [{<(2048, 1), !atom>
    ```
  }];

  let parameters = (ins "int64_t":$values, "int64_t":$instructions,
                        "AtomType":$atom);
  let assemblyFormat = [{
    `<` `(` $values `,` $instructions `)` `,` qualified($atom) `>`
  }];
  let builders = [TypeBuilderWithInferredContext<(ins "AtomType":$atom), [{
    AtomGeometry geometry = atom.getGeometry();
    return $_get(atom.getContext(), geometry.getInstructionSize(),
                 geometry.instructionsPerWarp, atom);
  }]>];
}

def TDM_LdsShareType : TDM_ShareType<"LdsShare", "lds"> {
  let summary = "one wave's share of a tile in LDS";
}

def TDM_CoordsShareType : TDM_ShareType<"CoordsShare", "coords"> {
  let summary = "one wave's share of a tile of coordinates";
}

#endif // TDM_IR_ATOMTYPES_TD
