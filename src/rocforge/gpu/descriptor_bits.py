"""Decodes the four groups of dwords that describe a transfer of the Tensor Data Mover."""

from collections.abc import Callable, Sequence

from rocforge.gpu.descriptor import Descriptor, Iteration, Padding
from rocforge.gpu.faults import Fault, FaultKind

# Each field is (group, lowest bit, width). Dimensions go from the innermost out.
_Field = tuple[int, int, int]
_Get = Callable[[_Field], int]
_COUNT = (0, 0, 2)
_WIDE_INDICES, _GATHER = (0, 30, 1), (0, 31, 1)
_LDS_ADDR = (0, 32, 32)
_GLOBAL_ADDR = (0, 64, 57)
_TYPE = (0, 126, 2)
_WORKGROUP_MASK = (1, 0, 16)
_DATA_SIZE = (1, 16, 2)
_BARRIER_ENABLE, _BARRIER_ADDR = (1, 18, 1), (1, 32, 16)
_PAD_ENABLE, _PAD_INTERVAL, _PAD_AMOUNT = (1, 20, 1), (1, 22, 3), (1, 25, 7)
_TENSOR_DIMS = [(1, 48, 32), (1, 80, 32), (2, 0, 32), (2, 32, 32), (3, 48, 32)]
_TILE_DIMS = [(1, 112, 16), (1, 128, 16), (1, 144, 16), (2, 112, 16), (3, 80, 16)]
_STRIDES = [(1, 160, 48), (1, 208, 48), (2, 64, 48), (3, 0, 48)]
# Iteration takes over the fields of the fourth dimension.
_ITERATE_ENABLE = (1, 19, 1)
_LDS_INCREMENT, _GLOBAL_INCREMENT, _ITERATE_COUNT = _TENSOR_DIMS[3], _STRIDES[2], _TILE_DIMS[3]
_MUST_BE_ZERO = {"the restore state": (0, 2, 8), "the address above bit 56": (0, 121, 5)}
_MAX_PASSES = 256

# For the emulator's core, which walks the tile.
FIELDS: dict[str, _Field | list[_Field]] = {
    "COUNT": _COUNT,
    "WIDE_INDICES": _WIDE_INDICES,
    "GATHER": _GATHER,
    "LDS_ADDR": _LDS_ADDR,
    "GLOBAL_ADDR": _GLOBAL_ADDR,
    "TYPE": _TYPE,
    "WORKGROUP_MASK": _WORKGROUP_MASK,
    "DATA_SIZE": _DATA_SIZE,
    "BARRIER_ENABLE": _BARRIER_ENABLE,
    "BARRIER_ADDR": _BARRIER_ADDR,
    "PAD_ENABLE": _PAD_ENABLE,
    "PAD_INTERVAL": _PAD_INTERVAL,
    "PAD_AMOUNT": _PAD_AMOUNT,
    "TENSOR_DIMS": _TENSOR_DIMS,
    "TILE_DIMS": _TILE_DIMS,
    "STRIDES": _STRIDES,
    "ITERATE_ENABLE": _ITERATE_ENABLE,
    "LDS_INCREMENT": _LDS_INCREMENT,
    "GLOBAL_INCREMENT": _GLOBAL_INCREMENT,
    "ITERATE_COUNT": _ITERATE_COUNT,
    "MUST_BE_ZERO": list(_MUST_BE_ZERO.values()),
}


def decode_descriptor(
    groups: Sequence[int], is_load: bool, in_cluster: bool = False
) -> Descriptor | None:
    """Decode four groups, each one little-endian integer. None is the null descriptor."""

    def get(field: _Field) -> int:
        group, low_bit, width = field
        return groups[group] >> low_bit & ((1 << width) - 1)

    if get(_COUNT) == 0:
        return None
    descriptor = _read(get, is_load)
    if problem := _bad_header(get) or _bad_shape(descriptor) or _bad_mode(descriptor, in_cluster):
        raise Fault(FaultKind.BAD_DESCRIPTOR, *problem, descriptor=descriptor)
    return descriptor


def _read(get: _Get, is_load: bool) -> Descriptor:
    rows = iteration = padding = None
    if get(_GATHER):
        tile = [get(field) for field in _TILE_DIMS[:2]]
        width = 32 if get(_WIDE_INDICES) else 16
        slots = [(group, low_bit, width) for group in (2, 3) for low_bit in range(0, 128, width)]
        rows = tuple(map(get, slots[: tile[1]]))
    else:
        if get(_ITERATE_ENABLE):
            passes = get(_ITERATE_COUNT) + 1
            iteration = Iteration(passes, get(_GLOBAL_INCREMENT), get(_LDS_INCREMENT))
        tile = [get(field) for field in (_TILE_DIMS[:3] if iteration else _TILE_DIMS)]
        while len(tile) > 1 and tile[-1] == 0:
            tile.pop()
    if is_load and get(_PAD_ENABLE):  # a store ignores padding, and the workgroup mask
        padding = Padding(8 << get(_PAD_INTERVAL), 4 + 4 * get(_PAD_AMOUNT))
    return Descriptor(
        global_address=get(_GLOBAL_ADDR),
        lds_address=get(_LDS_ADDR),
        element_bytes=1 << get(_DATA_SIZE),
        tile=tuple(reversed(tile)),
        remaining=tuple(map(get, reversed(_TENSOR_DIMS[: len(tile)]))),
        strides=(*map(get, reversed(_STRIDES[: len(tile) - 1])), 1),
        padding=padding,
        iteration=iteration,
        rows=rows,
        barrier=8 * get(_BARRIER_ADDR) if get(_BARRIER_ENABLE) else None,
        workgroup_mask=get(_WORKGROUP_MASK) if is_load else 0,
    )


# Each of these gives what is wrong and the likely fix, or None.


def _bad_header(get: _Get) -> tuple[str, str] | None:
    if get(_COUNT) != 1:
        return f"count is {get(_COUNT)}, but must be 0 or 1", "reduce a predicate to one bit"
    if get(_TYPE) != 2:
        return f"type is {get(_TYPE)}, but must be 2", "keep bit 31 of dword 3 of group 0 set"
    for name, field in _MUST_BE_ZERO.items():
        if get(field):
            return f"{name} is {get(field):#x}, but must be 0", "clear those bits of group 0"
    return None


def _bad_shape(descriptor: Descriptor) -> tuple[str, str] | None:
    tile, rows = descriptor.tile[::-1], descriptor.rows
    if rows is not None and len(rows) < tile[1]:
        return f"there are {tile[1]} indices, but only {len(rows)} fit", "split the transfer"
    if rows is None and tile[0] and 0 in tile:
        problem = f"tile_dim{tile.index(0)} is 0, but tile_dim{len(tile) - 1} is not"
        return problem, "give a dimension inside the tile a size of at least 1, and one outside 0"
    return None


def _bad_mode(descriptor: Descriptor, in_cluster: bool) -> tuple[str, str] | None:
    iteration, row_bytes = descriptor.iteration, descriptor.tile[-1] * descriptor.element_bytes
    if iteration and iteration.passes > _MAX_PASSES:
        problem = f"there are {iteration.passes} passes, but at most {_MAX_PASSES} are legal"
        return problem, "iterate_count is passes - 1: clamp to one pass before subtracting"
    if iteration and descriptor.padding:
        return "padding is combined with iteration", "leave the gap with lds_addr_increment instead"
    if descriptor.padding and row_bytes % 4:
        return f"a padded row has {row_bytes} bytes", "make it a whole number of dwords"
    if descriptor.workgroup_mask and not in_cluster:
        problem = "workgroup_mask must be 0 outside a cluster"
        return problem, "clear it, or give the launch a cluster size"
    return None
