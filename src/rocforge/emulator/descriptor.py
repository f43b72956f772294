"""Decodes the four groups of dwords that describe a transfer of the Tensor Data Mover."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocforge.emulator.faults import Fault, FaultKind, unsupported

# Each field is (group, lowest bit, width). Dimensions go from the innermost out.
_Field = tuple[int, int, int]
_COUNT = (0, 0, 2)
_LDS_ADDR = (0, 32, 32)
_GLOBAL_ADDR = (0, 64, 57)
_TYPE = (0, 126, 2)
_WORKGROUP_MASK = (1, 0, 16)
_DATA_SIZE = (1, 16, 2)
_PAD_ENABLE = (1, 20, 1)
_TENSOR_DIMS = [(1, 48, 32), (1, 80, 32), (2, 0, 32), (2, 32, 32), (3, 48, 32)]
_TILE_DIMS = [(1, 112, 16), (1, 128, 16), (1, 144, 16), (2, 112, 16), (3, 80, 16)]
_STRIDES = [(1, 160, 48), (1, 208, 48), (2, 64, 48), (3, 0, 48)]
_MUST_BE_ZERO = {"the restore state": (0, 2, 8), "the address above bit 56": (0, 121, 5)}
_UNSUPPORTED_MODES = {
    "gather_mode": (0, 31, 1),
    "atomic_barrier_enable": (1, 18, 1),
    "iterate_enable": (1, 19, 1),
}


@dataclass(frozen=True)
class Descriptor:
    """Shapes are outermost first, as in numpy. Strides count elements."""

    global_address: int
    lds_address: int
    element_bytes: int
    tile: tuple[int, ...]
    remaining: tuple[int, ...]
    strides: tuple[int, ...]

    def __str__(self) -> str:
        return (
            f"tile {self.tile} of {self.element_bytes}-byte elements, {self.remaining} remaining, "
            f"strides {self.strides}, global {self.global_address:#x}, LDS {self.lds_address:#x}"
        )


def decode_descriptor(groups: Sequence[int], is_load: bool) -> Descriptor | None:
    """Decode four groups, each one little-endian integer. None stands for "move nothing"."""

    def get(field: _Field) -> int:
        group, low_bit, width = field
        return groups[group] >> low_bit & ((1 << width) - 1)

    if get(_COUNT) == 0:
        return None
    if get(_COUNT) != 1:
        raise _bad(f"count is {get(_COUNT)}, but must be 0 or 1")
    if get(_TYPE) != 2:
        raise _bad(f"type is {get(_TYPE)}, but must be 2", "keep bit 31 of dword 3 of group 0 set")
    for name, field in _MUST_BE_ZERO.items():
        if get(field):
            raise _bad(f"{name} is {get(field):#x}, but must be 0")
    if is_load and get(_WORKGROUP_MASK):
        raise _bad("workgroup_mask must be 0 outside a cluster")
    for name, field in _UNSUPPORTED_MODES.items():
        if get(field):
            raise unsupported(f"descriptors with {name}")
    if is_load and get(_PAD_ENABLE):  # a store ignores padding
        raise unsupported("descriptors with pad_enable")

    tile = [get(field) for field in _TILE_DIMS]
    if tile[0] == 0:
        return None
    while tile[-1] == 0:
        tile.pop()
    if 0 in tile:
        raise _bad(f"tile_dim{tile.index(0)} is 0, but tile_dim{len(tile) - 1} is not")
    rank = len(tile)
    return Descriptor(
        global_address=get(_GLOBAL_ADDR),
        lds_address=get(_LDS_ADDR),
        element_bytes=1 << get(_DATA_SIZE),
        tile=tuple(reversed(tile)),
        remaining=tuple(get(field) for field in reversed(_TENSOR_DIMS[:rank])),
        strides=(*(get(field) for field in reversed(_STRIDES[: rank - 1])), 1),
    )


def _bad(problem: str, hint: str = "") -> Fault:
    return Fault(FaultKind.BAD_DESCRIPTOR, problem, hint)
