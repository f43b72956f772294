"""A tile on its way between global memory and LDS."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.lds import Footprint, Lds
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.options import IterateBounds
from rocforge.emulator.storage import Addresses, Bytes
from rocforge.gpu.descriptor import Descriptor, Iteration, Padding
from rocforge.gpu.faults import Fault, FaultKind

_ONE_PASS = Iteration(passes=1, global_increment=0, lds_increment=0)


@dataclass(slots=True)
class _Box:
    """Elements in bounds: where they are in the staged tile, and their bytes in global memory."""

    place: tuple[int | slice, ...]
    in_global: Bytes


class Transfer:
    """Is checked when it is made, and copies when `move` is called.

    In between, the data is staged as a dense array: the passes, the tile, and an element's bytes.
    """

    def __init__(
        self,
        descriptor: Descriptor,
        is_load: bool,
        memory: GlobalMemory,
        lds: Lds,
        iterate_bounds: IterateBounds = "blind",
    ) -> None:
        self._descriptor = descriptor
        self._is_load = is_load
        self._memory = memory
        self._lds = lds
        self._iteration = descriptor.iteration or _ONE_PASS
        self._shape = (self._iteration.passes, *descriptor.tile, descriptor.element_bytes)
        rows = descriptor.rows
        boxes = self._passes(iterate_bounds) if rows is None else self._rows(rows)
        self._boxes = list(boxes)
        self.footprint = self._load_footprint() if is_load else self._store_footprint()

    def move(self) -> None:
        lds = self._lds.data
        if self._is_load:
            staged = np.zeros(self._shape, np.uint8)
            for box in self._boxes:
                staged[box.place] = box.in_global
            lds[self.footprint] = staged.ravel()
            return
        self._memory.stores += 1
        data, start = lds[self.footprint], 0
        for box in self._boxes:
            box.in_global[...] = data[start : start + box.in_global.size].reshape(
                box.in_global.shape
            )
            start += box.in_global.size

    def _passes(self, iterate_bounds: IterateBounds) -> Iterator[_Box]:
        descriptor = self._descriptor
        for number in range(self._iteration.passes):
            advance = number * self._iteration.global_increment
            remaining = descriptor.remaining
            if iterate_bounds == "advance":
                remaining = _remaining_after(descriptor, advance)
            extents = list(map(min, descriptor.tile, remaining))
            if min(extents) <= 0:
                continue
            try:
                in_global = self._view(advance, extents, descriptor.strides)
            except Fault as fault:
                if number and fault.kind is FaultKind.OUT_OF_BOUNDS:
                    _blame_iteration(fault, number, self._iteration.passes)
                raise
            yield _Box((number, *(slice(extent) for extent in extents)), in_global)

    def _rows(self, rows: Sequence[int]) -> Iterator[_Box]:
        descriptor = self._descriptor
        height, width = descriptor.remaining[0], min(descriptor.remaining[1], descriptor.tile[1])
        for position, row in enumerate(rows):
            if row < height and width:
                in_global = self._view(row * descriptor.strides[0], [width], [1])
                yield _Box((0, position, slice(width)), in_global)

    def _view(self, first: int, extents: Sequence[int], strides: Sequence[int]) -> Bytes:
        size = self._descriptor.element_bytes
        shape, byte_strides = [*extents, size], [size * stride for stride in strides] + [1]
        address = self._descriptor.global_address + first * size
        data = self._memory.view(address, _span(shape, byte_strides))
        return np.ndarray(shape, np.uint8, data.data, 0, byte_strides)

    def _load_footprint(self) -> Footprint:
        """The whole tile, as zeros fill what is out of bounds, but not the gaps of the padding."""
        start, padding = self._descriptor.lds_address, self._descriptor.padding
        passes, pass_bytes = self._shape[0], math.prod(self._shape[1:])
        if not pass_bytes:
            return slice(0)
        step = self._iteration.lds_increment * self._descriptor.element_bytes
        gaps = (pass_bytes - 1) // padding.interval * padding.amount if padding else 0
        end = start + (passes - 1) * step + pass_bytes + gaps
        self._lds.check_range(start, end)
        if not gaps and (passes == 1 or step == pass_bytes):
            return slice(start, end)
        return start + _load_offsets(passes, step, pass_bytes, padding)

    def _store_footprint(self) -> Footprint:
        """Only the elements in bounds, box after box: the others may lie past the end of LDS."""
        step = self._iteration.lds_increment * self._descriptor.element_bytes
        strides = [step] + [
            math.prod(self._shape[axis:]) for axis in range(2, len(self._shape) + 1)
        ]
        parts: list[Addresses] = [np.empty(0, np.int64)]
        for box in self._boxes:
            shape = box.in_global.shape
            start = self._descriptor.lds_address + sum(
                index * stride
                for index, stride in zip(box.place, strides, strict=False)
                if isinstance(index, int)
            )
            box_strides = tuple(strides[-len(shape) :])
            span = _span(shape, box_strides)
            self._lds.check_range(start, start + span)
            if span == box.in_global.size and len(self._boxes) == 1:
                return slice(start, start + span)
            parts.append(start + _strided_offsets(shape, box_strides))
        return np.concatenate(parts)


def _span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The bytes from the first of a strided array to its last."""
    return 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))


@functools.lru_cache(maxsize=16)
def _strided_offsets(shape: tuple[int, ...], strides: tuple[int, ...]) -> Addresses:
    offsets: Addresses = np.zeros(1, np.int64)
    for extent, stride in zip(shape, strides, strict=True):
        offsets = np.add.outer(offsets, stride * np.arange(extent)).ravel()
    return offsets


@functools.lru_cache(maxsize=16)
def _load_offsets(passes: int, step: int, pass_bytes: int, padding: Padding | None) -> Addresses:
    offsets = _strided_offsets((passes, pass_bytes), (step, 1))
    return offsets + offsets // padding.interval * padding.amount if padding else offsets


def _remaining_after(descriptor: Descriptor, advance: int) -> tuple[int, ...]:
    """Splits an advance into coordinates, the largest stride first, and takes them off."""
    remaining = list(descriptor.remaining)
    for axis, stride in sorted(enumerate(descriptor.strides), key=lambda each: -each[1]):
        if stride:
            coordinate, advance = divmod(advance, stride)
            remaining[axis] -= coordinate
    return tuple(remaining)


def _blame_iteration(fault: Fault, number: int, passes: int) -> None:
    fault.kind = FaultKind.ITERATE_OVERRUN
    fault.message = f"in pass {number + 1} of {passes}, {fault.message}"
    fault.hint = (
        "tensor_dim does not stop the passes: compute iterate_count from the rows that remain, "
        "which must be a multiple of the rows of one pass"
    )
