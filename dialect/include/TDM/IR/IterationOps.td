//===- IterationOps.td - Iteration inside the tensor -------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_ITERATIONOPS_TD
#define TDM_IR_ITERATIONOPS_TD

include "TDM/IR/TDMBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TDM_MakeIteratedDescriptorOp : TDM_Op<"make_iterated_descriptor",
    [Pure, AllElementTypesMatch<["tensor", "lds"]>]> {
  let summary = "Describe a wave's rows of a tile, in passes that stop in time";
  let description = [{
    The hardware's bounds check does not see the advance from pass to pass, so
    a fixed count of passes overruns a partial tile. This op computes the count
    at run time from the rows that the wave holds.

    The tile has the given `shape`, and starts at row `tile_index * shape[0]`
    and at `column` of a matrix with contiguous rows. A transfer traps if either
    is negative, or if `wave` is not below `num_waves`. A pass moves `step` rows
    to one row of `lds`, whose further elements are padding of any size.

    The tile's rows are cut evenly into `num_parts` parts, for a split load, and
    each part among `num_waves` waves. If the waves are `separated`, waves 2n
    and 2n + 1 take the same rows, so that an `arith.select` can give each
    parity a tensor of its own. If a wave's rows make one pass, the descriptor
    does not iterate.

    Columns past the end arrive as zeros. The LDS rows of passes that do not run
    keep their contents, but a wave with no rows makes one pass of zeros.

    The last pass moves `step` whole rows, so the matrix must have a multiple of
    `step` rows. A dynamic number is checked at launch, through a
    `tdm.require_multiple`, unless `assume_multiple` vouches for it.

    Example:

    ```mlir
    // Each of two waves makes up to four passes of 3 x 64 elements.
    %descriptor = tdm.make_iterated_descriptor %matrix[tile %block, %k], %lds
        shape [24, 64] step 3 wave %wave of 2
        : memref<?x?xf16>, memref<8x200xf16, #gpu.address_space<workgroup>>
    ```
  }];

  let arguments = (ins AnyStridedMemRef:$tensor,
                       Index:$tile_index,
                       Index:$column,
                       AnyStridedMemRef:$lds,
                       ConfinedAttr<DenseI64ArrayAttr,
                                    [DenseArrayCount<2>]>:$shape,
                       I64Attr:$step,
                       DefaultValuedAttr<I64Attr, "0">:$part,
                       DefaultValuedAttr<I64Attr, "1">:$num_parts,
                       Optional<Index>:$wave,
                       DefaultValuedAttr<I64Attr, "1">:$num_waves,
                       UnitAttr:$separated,
                       UnitAttr:$assume_multiple);
  let results = (outs TDM_DescriptorType:$descriptor);
  let assemblyFormat = [{
    $tensor `[` `tile` $tile_index `,` $column `]` `,` $lds
    `shape` $shape `step` $step
    (`part` $part `of` $num_parts^)?
    (`wave` $wave^ `of` $num_waves)? (`separated` $separated^)?
    (`assume_multiple` $assume_multiple^)?
    attr-dict `:` type($tensor) `,` type($lds)
  }];
  let extraClassDeclaration = [{
    int64_t getTileRows() { return getShape()[0]; }
    int64_t getTileColumns() { return getShape()[1]; }

    /// The waves among which a part is cut.
    int64_t getLoadingWaves() {
      return getNumWaves() / (getSeparated() ? 2 : 1);
    }

    /// The rows that the descriptor covers in a whole tile.
    int64_t getWaveRows() {
      return getTileRows() / getNumParts() / getLoadingWaves();
    }

    int64_t getMaxPasses() { return getWaveRows() / getStep(); }

    /// The elements of LDS from one pass to the next.
    int64_t getLdsPitch() {
      return getLds().getType().getStridesAndOffset().first[0];
    }
  }];
  let hasVerifier = 1;
}

def TDM_RequireMultipleOp : TDM_Op<"require_multiple"> {
  let summary = "Have the launcher refuse a size that is not a multiple";
  let description = [{
    `size` must be a constant, an integer argument of the kernel, or an extent
    or stride of one of its memref arguments. The requirement holds for every
    launch, whether or not the op is reached. Several on one size combine into
    their least common multiple, which is recorded in the code object.

    With `or_trap`, `size` may be any value, and the kernel checks it on reaching
    the op. The launcher then checks it too if it can, and if the op is in the
    kernel's first block.

    Example:

    ```mlir
    tdm.require_multiple %rows, 8
    ```
  }];

  let arguments = (ins Index:$size,
                       ConfinedAttr<I64Attr, [IntPositive]>:$multiple,
                       UnitAttr:$or_trap);
  let assemblyFormat = "$size `,` $multiple (`or_trap` $or_trap^)? attr-dict";
}

#endif // TDM_IR_ITERATIONOPS_TD
