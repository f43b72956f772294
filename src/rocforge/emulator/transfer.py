"""A tile on its way between global memory and LDS."""

import math
from collections.abc import Sequence

from numpy.lib.stride_tricks import as_strided

from rocforge.emulator.descriptor import Descriptor
from rocforge.emulator.memory import Bytes, GlobalMemory, Lds, Reservation


class Transfer:
    """Is checked when it starts, but moves its data only at `finish`, as late as hardware may."""

    def __init__(
        self, descriptor: Descriptor, is_load: bool, memory: GlobalMemory, lds: Lds
    ) -> None:
        tile, size = descriptor.tile, descriptor.element_bytes
        # The elements that are in bounds form a box, with one more axis for their bytes.
        box = [*map(min, tile, descriptor.remaining), size]
        dense_strides = [size * math.prod(tile[axis + 1 :]) for axis in range(len(tile))] + [1]
        global_strides = [size * stride for stride in descriptor.strides] + [1]

        span = _span(box, global_strides)
        lds_span = size * math.prod(tile) if is_load else _span(box, dense_strides)
        lds_start = descriptor.lds_address if lds_span else 0
        self._is_load = is_load
        self._lds = lds
        self._reservation = Reservation(lds_start, lds_start + lds_span, writes=is_load)
        self._tile = lds.reserve(self._reservation)
        self._boxes: tuple[Bytes, Bytes] | None = None
        if span:
            self._boxes = (
                as_strided(memory.view(descriptor.global_address, span), box, global_strides),
                as_strided(self._tile, box, dense_strides),
            )

    def finish(self) -> None:
        self._lds.release(self._reservation)
        if self._is_load:
            self._tile.fill(0)
        if self._boxes:
            in_global, in_lds = self._boxes
            source, target = (in_global, in_lds) if self._is_load else (in_lds, in_global)
            target[...] = source


def _span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The bytes from the first of a strided array to its last."""
    if 0 in shape:
        return 0
    return 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
