"""The shape of a launch, and the checks that it must pass on any device."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rocforge.core.errors import UsageError
from rocforge.gpu.chips import CHIPS, GFX1250
from rocforge.gpu.code_object import Kernel

Dim3 = tuple[int, int, int]

_MAX_GRID_YZ = 0xFFFF
_MAX_THREADS_AN_AXIS = 0xFFFFFFFF
_MAX_CLUSTER = 16
_LDS_BYTES_OF_OTHER_CHIPS = 64 * 1024


@dataclass(frozen=True)
class Geometry:
    """`grid` counts workgroups, `block` the threads of each, and `cluster` those of a cluster."""

    grid: Dim3
    block: Dim3
    dynamic_lds: int = 0
    cluster: Dim3 | None = None
    cooperative: bool = False  # all workgroups run at once, and may wait for each other

    @property
    def threads(self) -> list[int]:
        return [groups * size for groups, size in zip(self.grid, self.block, strict=True)]

    @property
    def rank(self) -> int:
        return max((axis + 1 for axis, size in enumerate(self.threads) if size > 1), default=1)


def cluster_of(kernel: Kernel, geometry: Geometry) -> Dim3 | None:
    """The size of a cluster, if the launch has any. One workgroup is none, unless it is fixed."""
    x, y, z = kernel.cluster or geometry.cluster or (1, 1, 1)
    return (x, y, z) if kernel.cluster or x * y * z > 1 else None


def check_launch(kernel: Kernel, geometry: Geometry, arg_sizes: Sequence[int]) -> None:
    """Refuse a launch that does not fit the kernel or its chip, which may be any."""
    _check_grid(geometry)
    _check_cluster(kernel, geometry)
    _check_block(kernel, tuple(geometry.block))
    _check_lds(kernel, geometry.dynamic_lds)
    _check_args(kernel, arg_sizes)


def _check_grid(geometry: Geometry) -> None:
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


def _check_cluster(kernel: Kernel, geometry: Geometry) -> None:
    given = tuple(geometry.cluster or kernel.cluster or (1, 1, 1))
    if kernel.cluster not in ((), given):
        raise UsageError(
            f"{kernel.name} was not compiled for cluster {given}", f"use {kernel.cluster}"
        )
    if len(given) != 3 or min(given) < 1 or math.prod(given) > _MAX_CLUSTER:
        hint = f"give three sizes, for 1 to {_MAX_CLUSTER} workgroups in all"
        raise UsageError(f"cannot launch cluster {given}", hint)
    if math.prod(given) > 1 and not kernel.chip.startswith("gfx125"):
        raise UsageError(f"{kernel.chip} has no clusters", "leave the cluster's size out")
    if any(size % step for size, step in zip(geometry.grid, given, strict=True)):
        raise UsageError(
            f"grid {tuple(geometry.grid)} is not a whole number of clusters",
            f"it counts workgroups, so make it a multiple of {given}",
        )


def _check_block(kernel: Kernel, block: tuple[int, ...]) -> None:
    if kernel.required_block not in ((), block):
        raise UsageError(
            f"{kernel.name} was not compiled for block {block}", f"use {kernel.required_block}"
        )
    if math.prod(block) > kernel.max_block_threads:
        raise UsageError(
            f"block {block} is too large for {kernel.name}",
            f"use at most {kernel.max_block_threads} threads",
        )


def _check_lds(kernel: Kernel, dynamic_bytes: int) -> None:
    # Later members of the gfx125 family have the LDS of the first.
    chip = CHIPS.get(GFX1250 if kernel.chip.startswith("gfx125") else kernel.chip)
    limit = chip.lds_bytes if chip else _LDS_BYTES_OF_OTHER_CHIPS
    if not 0 <= dynamic_bytes <= limit - kernel.lds_bytes:
        raise UsageError(
            f"cannot allocate {kernel.lds_bytes} static and {dynamic_bytes} dynamic bytes of LDS",
            f"a workgroup on {kernel.chip} has {limit} bytes in all",
        )


def _check_args(kernel: Kernel, sizes: Sequence[int]) -> None:
    wanted = [parameter.size for parameter in kernel.parameters if not parameter.is_hidden]
    hint = f"their sizes in bytes must be {wanted}"
    if len(sizes) != len(wanted):
        raise UsageError(f"{kernel.name} takes {len(wanted)} arguments, not {len(sizes)}", hint)
    for number, (given, size) in enumerate(zip(sizes, wanted, strict=True)):
        if given != size:
            raise UsageError(
                f"argument {number} of {kernel.name} has {size} bytes, not {given}", hint
            )
