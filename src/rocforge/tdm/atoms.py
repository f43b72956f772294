"""Tiled atoms: copies that are addressed by coordinates, and shared among waves."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from rocforge.core.errors import UsageError
from rocforge.tdm.bindings import mlir
from rocforge.tdm.values import Integer, Value, index, mixed_indices

Nest: TypeAlias = "int | Sequence[Nest]"


@dataclass(frozen=True)
class Layout:
    """A static map from coordinates to offsets. The shape and the stride are nested alike."""

    shape: Nest
    stride: Nest

    def __str__(self) -> str:
        return f"#tdm.layout<{_spell(self.shape)}:{_spell(self.stride)}>"

    def attribute(self) -> Any:
        return mlir.ir.Attribute.parse(str(self))


make_layout = Layout


def make_tiled_tdm_atom(
    op: Literal["load", "store"],
    tensor: Value,
    smem_layout: Layout,
    tdm_tile: Sequence[int],
    num_warps: int = 1,
    *,
    init_boundary_check: bool = True,
    atomic_barrier: bool = False,
    cache_modifier: int = 0,
    internal_type: str | None = None,
) -> tuple[Value, Value]:
    """The atom that copies any tile of `tensor`, and the tensor's coordinates.

    `tdm_tile` is what a tile takes from each mode, and `smem_layout` is where that lies in LDS.
    `internal_type`, such as "i32", moves several elements as one.
    """
    if op not in ("load", "store"):
        raise UsageError(f"an atom is for 'load' or 'store', not {op!r}")
    make = getattr(mlir.ops, f"make_tiled_tdm_{op}_atom")
    atom, coords = make(
        tensor,
        smem_layout.attribute(),
        list(tdm_tile),
        num_warps=num_warps,
        init_boundary_check=init_boundary_check,
        atomic_barrier=atomic_barrier,
        cache_modifier=cache_modifier,
        internal_type=mlir.ir.Type.parse(internal_type) if internal_type else None,
    )
    return atom, coords


def tile_at(coords: Value, offsets: Sequence[Integer], tdm_tile: Sequence[int]) -> Value:
    """The tile of a coordinate tensor that starts at `offsets`, which count elements."""
    return mlir.ops.tile_at(coords, *mixed_indices(offsets), list(tdm_tile))


def tdm_partition(
    atom: Value,
    warp_coord: "Integer | Sequence[Integer]",
    warp_layout: Layout,
    stensor: Value,
    gtensor: Value,
) -> tuple[Value, Value]:
    """This wave's shares of the LDS tile `stensor` and of the tile of coordinates `gtensor`."""
    coordinates = warp_coord if isinstance(warp_coord, Sequence) else [warp_coord]
    lds, coords = mlir.ops.tdm_partition(
        atom, stensor, gtensor, list(map(index, coordinates)), warp_layout=warp_layout.attribute()
    )
    return lds, coords


def copy(atom: Value, lds_share: Value, coords_share: Value) -> None:
    """Starts the transfers of a wave's share, in the atom's direction."""
    mlir.ops.copy(atom, lds_share, coords_share)


def _spell(nest: Nest) -> str:
    if isinstance(nest, list | tuple):
        return f"({', '.join(map(_spell, nest))})"
    return str(operator.index(nest))  # type: ignore[arg-type]
