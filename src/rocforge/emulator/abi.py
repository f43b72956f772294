"""What a kernel finds on entry: its arguments, its dispatch packet and its first registers."""

import functools
import math
import struct
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rocforge.core.errors import UsageError
from rocforge.emulator.isa.syntax import PRIVATE_BASE
from rocforge.emulator.isa.values import register
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.native.interface import Dispatch, Layout, Slot
from rocforge.emulator.program import Context, Program
from rocforge.gpu.chips import CHIPS, GFX950
from rocforge.gpu.code_object import Kernel
from rocforge.gpu.faults import Fault, FaultKind, unsupported
from rocforge.gpu.geometry import Dim3, Geometry, cluster_of

# Header, rank, block, grid in threads, scratch bytes, LDS bytes and kernarg address.
_DISPATCH_PACKET = struct.Struct("<HH3H2x3III8xQ16x")
_KERNEL_DISPATCH = 2
# What ROCm's device library synchronises a grid with: the grids, their threads and the workgroups.
_GRID_BARRIER = struct.Struct("<12xI8xQ8xI4x")
# The compiler may widen a load past the last argument.
_KERNARG_ALIGNMENT = 64
# On gfx950, firmware that preloads arguments skips the code that would load them.
_PRELOAD_HEADER_BYTES = 256
# What a lane gets on top of its fixed frame, if the kernel recurses or calls through a pointer.
_DYNAMIC_STACK_BYTES = 16 * 1024
_MAX_SCRATCH_BYTES = 2 * 1024 * 1024
_MAX_USER_SGPRS = 32
_WAVE32_PROPERTY = 1 << 10
# The dwords of each input, by its bit among the properties.
_INPUT_DWORDS = {0: 4, 1: 2, 2: 2, 3: 2, 4: 2, 5: 2, 6: 1}
_GIVEN = int(Slot.SCALAR_TEMPORARIES)


def vgprs_of(kernel: Kernel) -> int:
    """On gfx950, room for all VGPRs and all accumulation registers."""
    return 512 if kernel.chip == GFX950 else 16 * ((kernel.rsrc1 & 63) + 1)


def translate_entry(kernel: Kernel, program: Program) -> int:
    """The code with which a wave starts. It puts the workgroup's id where the kernel expects it."""
    mode = kernel.rsrc1 >> 12 & 0xFF | (kernel.rsrc1 >> 26 & 1) << 23
    e, address = program.emitter(mode), kernel.entry
    x, y, z = ids = [register(Slot.CLUSTER_ID + axis) for axis in range(3)]
    if kernel.chip == GFX950:
        enabled = [each for axis, each in enumerate(ids) if kernel.rsrc2 >> 7 + axis & 1]
        for slot, each in enumerate(enabled, kernel.rsrc2 >> 1 & 31):
            e.write(slot, each)
        address += _PRELOAD_HEADER_BYTES * bool(kernel.preload % 128)
    else:
        has_z = kernel.rsrc2 >> 9 & 1  # without it, y is read unmasked
        e.write(Slot.TTMP0 + 7, y | z << 16 if has_z else y)
        e.write(Slot.TTMP0 + 9, x)
    return program.entry(e.finish(), Context(address, mode, vgprs_of(kernel)))


def check_descriptor(kernel: Kernel) -> Iterator[Fault]:
    lanes = CHIPS[kernel.chip].lanes
    if _scratch_bytes(kernel) > _MAX_SCRATCH_BYTES:
        raise UsageError(
            f"{kernel.name} asks for {_scratch_bytes(kernel)} bytes of scratch memory a lane",
            f"keep its local arrays under {_MAX_SCRATCH_BYTES} bytes",
        )
    if bool(kernel.properties & _WAVE32_PROPERTY) != (lanes == 32):
        raise UsageError(
            f"{kernel.name} has a wave size that {kernel.chip} does not",
            f"compile it for waves of {lanes} lanes",
        )
    if kernel.rsrc1 >> 12 & 0xF:
        raise unsupported("a kernel that starts in a rounding mode other than to nearest")
    needed = kernel.preload % 128
    needed += sum(size for bit, size in _INPUT_DWORDS.items() if kernel.properties >> bit & 1)
    count = kernel.rsrc2 >> 1 & (31 if kernel.chip == GFX950 else 63)
    if not needed <= count <= _MAX_USER_SGPRS:
        yield Fault(
            FaultKind.BAD_KERNEL_DESCRIPTOR,
            f"{kernel.name} loads {count} user SGPRs, but its inputs take {needed}",
            f"the count must cover them, and be at most {_MAX_USER_SGPRS}; LLVM 22 writes 32 as 0",
        )


class EntryState:
    """Lays out one launch in memory. `dispatch` points into this, which must outlive it."""

    def __init__(
        self,
        kernel: Kernel,
        geometry: Geometry,
        args: Sequence[bytes],
        memory: GlobalMemory,
        hostcall_buffer: int = 0,
    ) -> None:
        self._kernel, self._memory = kernel, memory
        lanes, cluster = CHIPS[kernel.chip].lanes, cluster_of(kernel, geometry)
        self.shape = cluster or (1, 1, 1)
        self._lds_bytes = kernel.lds_bytes + geometry.dynamic_lds
        services = {"hidden_hostcall_buffer": hostcall_buffer}
        if geometry.cooperative:
            services["hidden_multigrid_sync_arg"] = self._place_grid_barrier(geometry)
        user = self._user_sgprs(geometry, _pack_kernargs(kernel, geometry, args, services))
        block, axes = tuple(geometry.block), (kernel.rsrc2 >> 11 & 3) + 1
        self._thread_ids = _thread_ids(block, axes, lanes)
        scalars, is_defined = _first_scalars(math.prod(block), lanes, cluster)
        self._scalars, self._is_defined = scalars.copy(), is_defined.copy()
        self._scalars[:, : len(user)], self._is_defined[: len(user)] = user, True
        self.dispatch = Dispatch(
            lanes=lanes,
            vgprs=vgprs_of(kernel),
            waves=len(self._thread_ids),
            workgroups=math.prod(self.shape),
            lds_bytes=self._lds_bytes,
            scratch_bytes=_scratch_bytes(kernel),
            named_barriers=min(4 * (kernel.rsrc3 >> 14 & 7), 16),
            is_clustered=bool(cluster),
            scalars=self._scalars.ctypes.data,
            is_defined=self._is_defined.ctypes.data,
            thread_ids=self._thread_ids.ctypes.data,
            clusters=tuple(
                size // step for size, step in zip(geometry.grid, self.shape, strict=True)
            ),
        )

    def locate(self, cluster: int, wave: int) -> tuple[Dim3, int]:
        """The workgroup and the number in it of a cluster's wave."""
        inner, number = divmod(wave, self.dispatch.waves)
        ids = zip(
            _id(cluster, self.dispatch.clusters), self.shape, _id(inner, self.shape), strict=True
        )
        x, y, z = (outer * size + own for outer, size, own in ids)
        return (x, y, z), number

    def _user_sgprs(self, geometry: Geometry, kernargs: bytes) -> NDArray[np.uint32]:
        kernel, scratch_bytes = self._kernel, _scratch_bytes(self._kernel)
        kernarg_address = self._place("the kernel arguments", kernargs)
        inputs = {3: struct.pack("<Q", kernarg_address), 6: struct.pack("<I", scratch_bytes)}
        if kernel.properties >> 1 & 1:
            packet = _DISPATCH_PACKET.pack(
                *(_KERNEL_DISPATCH, geometry.rank, *geometry.block, *geometry.threads),
                *(scratch_bytes, self._lds_bytes, kernarg_address),
            )
            inputs[1] = struct.pack("<Q", self._place("the dispatch packet", packet))
        # The others are 0. There is no queue, so any use of it faults.
        enabled = [
            inputs.get(bit, bytes(4 * size))
            for bit, size in _INPUT_DWORDS.items()
            if kernel.properties >> bit & 1
        ]
        first, count = divmod(kernel.preload, 128)
        enabled.append(kernargs[4 * first : 4 * (first + count)])
        return np.frombuffer(b"".join(enabled), np.uint32)[:_MAX_USER_SGPRS]

    def _place_grid_barrier(self, geometry: Geometry) -> int:
        counts = math.prod(geometry.threads), math.prod(geometry.grid)
        return self._place("the grid's barrier", _GRID_BARRIER.pack(1, *counts))

    def _place(self, name: str, data: bytes) -> int:
        return self._memory.allocate(name, np.frombuffer(bytearray(data), np.uint8))


def _scratch_bytes(kernel: Kernel) -> int:
    return kernel.scratch_bytes + kernel.has_dynamic_stack * _DYNAMIC_STACK_BYTES


def _id(number: int, shape: Sequence[int]) -> Dim3:
    """With x fastest."""
    return number % shape[0], number // shape[0] % shape[1], number // (shape[0] * shape[1])


@functools.lru_cache(maxsize=64)
def _thread_ids(block: tuple[int, ...], enabled_axes: int, lanes: int) -> NDArray[np.uint32]:
    """A row for each wave."""
    z, y, x = np.indices(block[::-1], np.uint32).reshape(3, -1)
    ids = np.sum([x, y << 10, z << 20][:enabled_axes], axis=0, dtype=np.uint32)
    return np.pad(ids, (0, -ids.size % lanes)).reshape(-1, lanes)


@functools.lru_cache(maxsize=64)
def _first_scalars(
    threads: int, lanes: int, cluster: Dim3 | None
) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """A row for each wave of a cluster, and which of its slots are defined."""
    shape, waves = cluster or (1, 1, 1), math.ceil(threads / lanes)
    scalars = np.full((math.prod(shape) * waves, _GIVEN), Layout.JUNK_BYTE * 0x01010101, np.uint32)
    is_defined = np.zeros(_GIVEN, np.bool_)
    for index, row in enumerate(scalars):
        group, number = divmod(index, waves)
        nibbles = [*_id(group, shape), *(size - 1 for size in shape), math.prod(shape) - 1]
        pairs: dict[int, int] = {
            Slot.EXEC: (1 << min(lanes, threads - number * lanes)) - 1,
            Slot.ZERO: 0,
            Slot.FLAT_SCRATCH_BASE: PRIVATE_BASE | index << Layout.WAVE_SHIFT,
        }
        given: dict[int, int] = {
            **{
                slot + n: pair >> 32 * n & 0xFFFFFFFF
                for slot, pair in pairs.items()
                for n in (0, 1)
            },
            **dict.fromkeys(range(Slot.CLUSTER_ID, Slot.CLUSTER_ID + 3), 0),
            Slot.TTMP0 + 6: sum(value << 4 * place for place, value in enumerate(nibbles)),
            Slot.TTMP0 + 8: number << 25,
            Slot.CLUSTER_STATUS: 1 << 6 | group << 21 if cluster else 0,
            # The wave's slot, its SIMD, and a processor for each workgroup of the cluster.
            Slot.HARDWARE_ID: number // 4 | number % 4 << 8 | group << 10,
        }
        row[list(given)], is_defined[list(given)] = list(given.values()), True
    return scalars, is_defined


def _pack_kernargs(
    kernel: Kernel, geometry: Geometry, args: Sequence[bytes], services: dict[str, int]
) -> bytes:
    """Hidden arguments not named here are 0: remainders, offsets and other services."""
    hidden = {
        "hidden_grid_dims": geometry.rank,
        "hidden_dynamic_lds_size": geometry.dynamic_lds,
        **services,
    }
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
