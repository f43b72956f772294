"""What a kernel finds on entry: its arguments, its dispatch packet and its first registers."""

import math
import struct
from collections.abc import Sequence

import numpy as np

from rocforge.emulator.code_object import Kernel
from rocforge.emulator.geometry import Geometry as Geometry
from rocforge.emulator.memory import GlobalMemory, Lds
from rocforge.emulator.wave import EXEC, LANES, TTMP0, Dim3, Wave, Workgroup

# Header, rank, block, grid in threads, scratch bytes, LDS bytes and kernarg address.
_DISPATCH_PACKET = struct.Struct("<HH3H2x3III8xQ16x")
_KERNEL_DISPATCH = 2
# The compiler may widen a load past the last argument.
_KERNARG_ALIGNMENT = 64


class EntryState:
    """Lays out one launch in memory, and then starts any of its workgroups."""

    def __init__(
        self, kernel: Kernel, geometry: Geometry, args: Sequence[bytes], memory: GlobalMemory
    ) -> None:
        self._kernel = kernel
        self._memory = memory
        self._lds_bytes = kernel.lds_bytes + geometry.dynamic_lds
        self._user_sgprs = self._make_user_sgprs(geometry, _pack_kernargs(kernel, geometry, args))

        z, y, x = np.indices(geometry.block[::-1]).reshape(3, -1)
        enabled_axes = (kernel.rsrc2 >> 11 & 3) + 1
        self._thread_ids = np.sum([x, y << 10, z << 20][:enabled_axes], axis=0)

    def start(self, workgroup_id: Dim3) -> Workgroup:
        workgroup = Workgroup(workgroup_id, self._memory, Lds(self._lds_bytes))
        x, y, z = workgroup_id
        has_z = self._kernel.rsrc2 >> 9 & 1  # without it, y is read unmasked
        for number, first in enumerate(range(0, len(self._thread_ids), LANES)):
            ids = self._thread_ids[first : first + LANES]
            wave = Wave(workgroup, number, self._kernel.entry)
            wave.sgpr[: len(self._user_sgprs)] = self._user_sgprs
            wave.sgpr[TTMP0 + 6] = 0  # not in a cluster
            wave.sgpr[TTMP0 + 7] = y | (z << 16 if has_z else 0)
            wave.sgpr[TTMP0 + 8] = number << 25
            wave.sgpr[TTMP0 + 9] = x
            wave.sgpr[EXEC] = (1 << len(ids)) - 1
            wave.vgpr[0, : len(ids)] = ids
            workgroup.waves.append(wave)
        return workgroup

    def _make_user_sgprs(self, geometry: Geometry, kernargs: bytes) -> list[int]:
        kernel = self._kernel
        kernarg_address = self._place("the kernel arguments", kernargs)
        packet = _DISPATCH_PACKET.pack(
            *(_KERNEL_DISPATCH, geometry.rank, *geometry.block, *geometry.threads),
            *(kernel.scratch_bytes, self._lds_bytes, kernarg_address),
        )
        by_property_bit = {
            1: struct.pack("<Q", self._place("the dispatch packet", packet)),
            2: bytes(8),  # there is no queue, so any use of it faults
            3: struct.pack("<Q", kernarg_address),
            4: bytes(8),  # the dispatch id
            6: struct.pack("<I", kernel.scratch_bytes),
        }
        inputs = [data for bit, data in by_property_bit.items() if kernel.properties >> bit & 1]
        first, count = divmod(kernel.preload, 128)
        inputs.append(kernargs[4 * first : 4 * (first + count)])
        return [dword for (dword,) in struct.iter_unpack("<I", b"".join(inputs))]

    def _place(self, name: str, data: bytes) -> int:
        return self._memory.allocate(name, np.frombuffer(bytearray(data), np.uint8))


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
