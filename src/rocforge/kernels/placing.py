"""Places arrays in a device's buffers, so that those which overlap on the host overlap there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rocforge.core.errors import UsageError
from rocforge.gpu.launch import Array, Buffer


class Strided(Buffer):
    """A view that keeps its layout, as the kernel is told its strides."""


@dataclass(frozen=True)
class Placement:
    """The first element of `given` lies `offset` bytes into `memory`."""

    given: Buffer
    memory: Buffer
    offset: int

    def within(self, contents: Array) -> Array:
        """The given array's part of what `memory` holds."""
        like = self.given.initial
        if like.size == 0:
            return np.empty_like(like)
        data = contents.reshape(-1).view(np.uint8)
        return np.ndarray(like.shape, like.dtype, data, self.offset, like.strides)


def place(buffers: Mapping[int, Buffer]) -> dict[int, Placement]:
    """Where each argument's array goes. One that overlaps no other has bounds of its own."""
    groups: list[list[int]] = []
    reached = 0
    for number in sorted(buffers, key=lambda number: _bounds(buffers[number].initial)):
        start, end = _bounds(buffers[number].initial)
        if start < reached and start < end:
            groups[-1].append(number)
        elif start < end:
            groups.append([number])
        else:  # an empty array overlaps nothing, and must not split a group
            groups.insert(0, [number])
        reached = max(reached, end) if start < end else reached
    placed: dict[int, Placement] = {}
    for group in map(sorted, groups):
        placed |= zip(group, _share([buffers[number] for number in group]), strict=True)
    return dict(sorted(placed.items()))


def _share(group: Sequence[Buffer]) -> list[Placement]:
    """Puts these arrays in one buffer, at the distances that they have on the host."""
    bounds = [_bounds(buffer.initial) for buffer in group]
    start, end = min(low for low, _ in bounds), max(high for _, high in bounds)
    is_one_array = len(set(bounds)) == 1 and all(b.initial.flags.c_contiguous for b in group)
    if not is_one_array:
        start -= start % max(buffer.initial.dtype.alignment for buffer in group)
    offsets = [buffer.initial.ctypes.data - start for buffer in group]
    boundaries = {
        offset + buffer.straddle_4gib
        for buffer, offset in zip(group, offsets, strict=True)
        if buffer.straddle_4gib is not None
    }
    name = " and ".join(dict.fromkeys(buffer.name for buffer in group))
    if len(boundaries) > 1:
        raise UsageError(
            f"{name} overlap, but put different bytes on the 4 GiB boundary",
            "give straddle_4gib to one of them",
        )
    data = group[0].initial if is_one_array else np.zeros(end - start, np.uint8)
    memory = Buffer(name, data, straddle_4gib=min(boundaries, default=None))
    placements = [Placement(b, memory, offset) for b, offset in zip(group, offsets, strict=True)]
    if not is_one_array:
        for placement in placements:
            raw = f"V{placement.given.initial.itemsize}"
            placement.within(data).view(raw)[...] = placement.given.initial.view(raw)
    return placements


def _bounds(array: Array) -> tuple[int, int]:
    """The address of its lowest byte, and that after its highest."""
    first = array.ctypes.data
    if array.size == 0:
        return first, first
    spans = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    below, above = sum(s for s in spans if s < 0), sum(s for s in spans if s > 0)
    return first + below, first + above + array.itemsize
