"""What a kernel finds on entry: its arguments, its dispatch packet and its first registers."""

import itertools
import math
import struct
from collections.abc import Iterator, Sequence

import numpy as np

from rocforge.core.errors import UsageError
from rocforge.emulator.barriers import Rendezvous
from rocforge.emulator.lds import Lds
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.options import Options
from rocforge.emulator.wave import TTMP0, Wave, Workgroup
from rocforge.gpu.chips import CHIPS, GFX950
from rocforge.gpu.code_object import Kernel
from rocforge.gpu.faults import unsupported
from rocforge.gpu.geometry import Dim3, Geometry

# Header, rank, block, grid in threads, scratch bytes, LDS bytes and kernarg address.
_DISPATCH_PACKET = struct.Struct("<HH3H2x3III8xQ16x")
_KERNEL_DISPATCH = 2
# The compiler may widen a load past the last argument.
_KERNARG_ALIGNMENT = 64
# On gfx950, firmware that preloads arguments skips the code that would load them.
_PRELOAD_HEADER_BYTES = 256
# What a lane gets on top of its fixed frame, if the kernel recurses or calls through a pointer.
_DYNAMIC_STACK_BYTES = 16 * 1024
_MAX_SCRATCH_BYTES = 2 * 1024 * 1024
_WAVE32_PROPERTY = 1 << 10


class EntryState:
    """Lays out one launch in memory, and then starts its workgroups."""

    def __init__(
        self,
        kernel: Kernel,
        geometry: Geometry,
        args: Sequence[bytes],
        memory: GlobalMemory,
        code_address: int,
        options: Options,
    ) -> None:
        self._kernel = kernel
        self._grid = geometry.grid
        self._memory = memory
        self._code_address = code_address
        self._options = options
        self._lanes = CHIPS[kernel.chip].lanes
        self._lds_bytes = kernel.lds_bytes + geometry.dynamic_lds
        self._scratch_bytes = kernel.scratch_bytes + kernel.has_dynamic_stack * _DYNAMIC_STACK_BYTES
        self._check_descriptor()
        self._user_sgprs = self._make_user_sgprs(geometry, _pack_kernargs(kernel, geometry, args))

        z, y, x = np.indices(geometry.block[::-1]).reshape(3, -1)
        enabled_axes = (kernel.rsrc2 >> 11 & 3) + 1
        self._thread_ids = np.sum([x, y << 10, z << 20][:enabled_axes], axis=0)

    def clusters(self) -> Iterator[list[Workgroup]]:
        """The workgroups that must run together. In a launch without clusters, each is alone."""
        shape = self._kernel.cluster or (1, 1, 1)
        (width, height, depth), inner_ids = shape, list(_ids(shape))
        for outer in _ids([size // step for size, step in zip(self._grid, shape, strict=True)]):
            barrier = Rendezvous() if self._kernel.cluster else None
            x, y, z = outer[0] * width, outer[1] * height, outer[2] * depth
            cluster = []
            for number, inner in enumerate(inner_ids):
                workgroup = Workgroup(
                    (x + inner[0], y + inner[1], z + inner[2]),
                    self._memory,
                    Lds(self._lds_bytes),
                    self._options,
                    self._code_address,
                    self._scratch_bytes,
                    number,
                    barrier,
                )
                if barrier:
                    barrier.join(number)
                self._start_waves(workgroup, outer, inner)
                cluster.append(workgroup)
            yield cluster

    def _start_waves(self, workgroup: Workgroup, outer: Dim3, inner: Dim3) -> None:
        kernel, lanes = self._kernel, self._lanes
        for number, first in enumerate(range(0, len(self._thread_ids), lanes)):
            ids = self._thread_ids[first : first + lanes]
            wave = Wave(workgroup, number, kernel.entry, lanes)
            wave.exec = (1 << len(ids)) - 1
            wave.mode = kernel.rsrc1 >> 12 & 0xFF | (kernel.rsrc1 >> 26 & 1) << 23
            wave.vgpr[0, : len(ids)] = ids
            wave.sgpr[: len(self._user_sgprs)] = self._user_sgprs
            if kernel.chip == GFX950:
                self._enter_gfx950(wave)
            else:
                self._enter_gfx1250(wave, outer, inner)

    def _enter_gfx1250(self, wave: Wave, outer: Dim3, inner: Dim3) -> None:
        x, y, z = outer
        has_z = self._kernel.rsrc2 >> 9 & 1  # without it, y is read unmasked
        shape = self._kernel.cluster or (1, 1, 1)
        nibbles = [*inner, *(size - 1 for size in shape), math.prod(shape) - 1]
        wave.sgpr[TTMP0 + 6] = sum(value << 4 * place for place, value in enumerate(nibbles))
        wave.sgpr[TTMP0 + 7] = y | (z << 16 if has_z else 0)
        wave.sgpr[TTMP0 + 8] = wave.number << 25
        wave.sgpr[TTMP0 + 9] = x

    def _enter_gfx950(self, wave: Wave) -> None:
        rsrc2 = self._kernel.rsrc2
        ids = [value for axis, value in enumerate(wave.workgroup.id) if rsrc2 >> 7 + axis & 1]
        first = rsrc2 >> 1 & 31
        wave.sgpr[first : first + len(ids)] = ids
        if self._kernel.preload % 128:
            wave.pc += _PRELOAD_HEADER_BYTES

    def _check_descriptor(self) -> None:
        kernel = self._kernel
        if self._scratch_bytes > _MAX_SCRATCH_BYTES:
            raise UsageError(
                f"{kernel.name} asks for {self._scratch_bytes} bytes of scratch memory a lane",
                f"keep its local arrays under {_MAX_SCRATCH_BYTES} bytes",
            )
        if bool(kernel.properties & _WAVE32_PROPERTY) != (self._lanes == 32):
            raise UsageError(
                f"{kernel.name} has a wave size that {kernel.chip} does not",
                f"compile it for waves of {self._lanes} lanes",
            )
        if kernel.rsrc1 >> 12 & 0xF:
            raise unsupported("a kernel that starts in a rounding mode other than to nearest")

    def _make_user_sgprs(self, geometry: Geometry, kernargs: bytes) -> list[int]:
        kernel = self._kernel
        kernarg_address = self._place("the kernel arguments", kernargs)
        packet = _DISPATCH_PACKET.pack(
            *(_KERNEL_DISPATCH, geometry.rank, *geometry.block, *geometry.threads),
            *(self._scratch_bytes, self._lds_bytes, kernarg_address),
        )
        by_property_bit = {
            1: struct.pack("<Q", self._place("the dispatch packet", packet)),
            2: bytes(8),  # there is no queue, so any use of it faults
            3: struct.pack("<Q", kernarg_address),
            4: bytes(8),  # the dispatch id
            6: struct.pack("<I", self._scratch_bytes),
        }
        inputs = [data for bit, data in by_property_bit.items() if kernel.properties >> bit & 1]
        first, count = divmod(kernel.preload, 128)
        inputs.append(kernargs[4 * first : 4 * (first + count)])
        return [dword for (dword,) in struct.iter_unpack("<I", b"".join(inputs))]

    def _place(self, name: str, data: bytes) -> int:
        return self._memory.allocate(name, np.frombuffer(bytearray(data), np.uint8))


def _ids(shape: Sequence[int]) -> Iterator[Dim3]:
    """With x fastest. A grid may be far too wide to hold as a list."""
    for z, y in itertools.product(range(shape[2]), range(shape[1])):
        for x in range(shape[0]):
            yield x, y, z


def _pack_kernargs(kernel: Kernel, geometry: Geometry, args: Sequence[bytes]) -> bytes:
    """Hidden arguments not named here are 0: remainders, offsets and the runtime's services."""
    hidden = {"hidden_grid_dims": geometry.rank, "hidden_dynamic_lds_size": geometry.dynamic_lds}
    for axis, groups, threads in zip("xyz", geometry.grid, geometry.block, strict=True):
        hidden[f"hidden_block_count_{axis}"] = groups
        hidden[f"hidden_group_size_{axis}"] = threads

    segment = bytearray(math.ceil(kernel.kernarg_bytes / _KERNARG_ALIGNMENT) * _KERNARG_ALIGNMENT)
    explicit = iter(args)
    for parameter in kernel.parameters:
        segment[parameter.offset : parameter.offset + parameter.size] = (
            hidden.get(parameter.kind, 0).to_bytes(parameter.size, "little")
            if parameter.is_hidden
            else next(explicit)
        )
    return bytes(segment)
