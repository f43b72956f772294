"""The emulator's entry point: checks a launch, and runs it one workgroup after another."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rocforge.emulator.abi import EntryState, Geometry
from rocforge.emulator.code_object import Kernel, read_kernel
from rocforge.emulator.disassembly import disassemble
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.scheduler import Scheduler
from rocforge.errors import UsageError

DEFAULT_STEP_LIMIT = 5_000_000

_MAX_LDS_BYTES = 320 * 1024
_MAX_GRID_YZ = 0xFFFF
_MAX_THREADS_AN_AXIS = 0xFFFFFFFF


def dispatch(
    code_object: bytes,
    kernel_name: str,
    geometry: Geometry,
    args: Sequence[bytes],
    memory: GlobalMemory,
    *,
    objdump: Path,
    step_limit: int = DEFAULT_STEP_LIMIT,
) -> int:
    """Run a kernel on `memory`, and count the wave-instructions. Raises `Fault` if it goes wrong.

    `args` holds the bytes of each explicit argument: for a buffer, its address in `memory`.
    """
    kernel = read_kernel(code_object, kernel_name)
    _check_geometry(kernel, geometry)
    _check_args(kernel, args)
    entry = EntryState(kernel, geometry, args, memory)
    scheduler = Scheduler(disassemble(code_object, objdump), step_limit)
    with np.errstate(all="ignore"):  # a GPU divides by zero in silence
        for z, y, x in itertools.product(*map(range, reversed(geometry.grid))):
            scheduler.run(entry.start((x, y, z)))
    return scheduler.steps


def _check_geometry(kernel: Kernel, geometry: Geometry) -> None:
    grid, block = tuple(geometry.grid), tuple(geometry.block)
    if len(grid) != 3 or len(block) != 3 or min(*grid, *block) < 1:
        raise UsageError(
            f"cannot launch grid {grid} with block {block}", "give each three sizes of at least 1"
        )
    if max(grid[1:]) > _MAX_GRID_YZ or max(geometry.threads) > _MAX_THREADS_AN_AXIS:
        raise UsageError(
            f"grid {grid} is too large",
            f"keep y and z to {_MAX_GRID_YZ} workgroups, and x to {_MAX_THREADS_AN_AXIS} threads",
        )
    if kernel.required_block not in ((), block):
        raise UsageError(
            f"{kernel.name} was not compiled for block {block}", f"use {kernel.required_block}"
        )
    if math.prod(block) > kernel.max_block_threads:
        raise UsageError(
            f"block {block} is too large for {kernel.name}",
            f"use at most {kernel.max_block_threads} threads",
        )
    if not 0 <= geometry.dynamic_lds <= _MAX_LDS_BYTES - kernel.lds_bytes:
        raise UsageError(
            f"cannot allocate {kernel.lds_bytes} static and {geometry.dynamic_lds} dynamic "
            "bytes of LDS",
            f"a workgroup has {_MAX_LDS_BYTES} bytes in all",
        )


def _check_args(kernel: Kernel, args: Sequence[bytes]) -> None:
    wanted = [parameter.size for parameter in kernel.parameters if not parameter.is_hidden]
    hint = f"their sizes in bytes must be {wanted}"
    if len(args) != len(wanted):
        raise UsageError(f"{kernel.name} takes {len(wanted)} arguments, not {len(args)}", hint)
    for number, (arg, size) in enumerate(zip(args, wanted, strict=True)):
        if len(arg) != size:
            raise UsageError(
                f"argument {number} of {kernel.name} has {size} bytes, not {len(arg)}", hint
            )
