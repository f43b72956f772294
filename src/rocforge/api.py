"""Launching a kernel from Python, with numpy arrays in and out."""

import functools
import os
import struct
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from rocforge import devices, recipes
from rocforge.emulator.code_object import read_kernel
from rocforge.emulator.options import IterateBounds, Options
from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.kernels import launch_file, run
from rocforge.kernels.launch import Argument, Array, Buffer, Launch, three_sizes
from rocforge.settings import Settings
from rocforge.toolchain.base import disassembler

_FLOATS = {2: "<e", 4: "<f", 8: "<d"}


def launch(
    code_object: bytes | str | os.PathLike[str],
    kernel: str,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    args: Sequence[Array | Argument | int | float] = (),
    *,
    dynamic_lds: int = 0,
    device: str = "auto",
    launcher: str = "",
    timeout: float = devices.DEFAULT_TIMEOUT,
    step_limit: int = Options.step_limit,
    iterate_bounds: IterateBounds = "blind",
    trace_tdm: Callable[[str], None] | None = None,
) -> list[Array]:
    """Run a kernel, and return what each array among `args` holds afterwards.

    `grid` counts workgroups. The arrays that are passed in stay as they are. Raises `Fault` if the
    emulator finds one, and `RocforgeError` for anything else that goes wrong.
    """
    if not isinstance(code_object, bytes):
        code_object = launch_file.read_code_object(Path(code_object))
    found = read_kernel(code_object, kernel)
    sizes = [parameter.size for parameter in found.parameters if not parameter.is_hidden]
    try:
        arguments = _convert(args, sizes)
        described = Launch(
            kernel, three_sizes(grid), three_sizes(block), arguments, dynamic_lds, found.chip
        )
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from None
    run.check(code_object, described)

    forge = Forge(Settings.load())
    request = devices.Request(
        device, launcher, timeout, Options(step_limit, iterate_bounds, trace_tdm)
    )
    chooser = devices.Chooser(forge, request, functools.partial(_objdump, forge.settings))
    outcome = chooser.choose(described).run(code_object, described)
    if outcome.fault:
        raise outcome.fault
    return [outcome.contents[arg] for arg in arguments if isinstance(arg, Buffer)]


@functools.cache
def _objdump(settings: Settings) -> Path:
    return disassembler(Forge(settings), recipes.load())


def _convert(args: Sequence[Array | Argument | int | float], sizes: list[int]) -> list[Argument]:
    """An array given twice is one buffer. A Python number takes the size of its parameter."""
    buffers: dict[int, Buffer] = {}
    converted: list[Argument] = []
    for number, (arg, size) in enumerate(zip(args, sizes + [8] * len(args), strict=False)):
        if isinstance(arg, np.ndarray):
            converted.append(buffers.setdefault(id(arg), Buffer(f"argument {number}", arg)))
        elif isinstance(arg, np.generic) or not isinstance(arg, int | float):
            converted.append(arg)
        else:
            try:
                is_int = isinstance(arg, int)
                converted.append(
                    int(arg).to_bytes(size, "little", signed=arg < 0)
                    if is_int
                    else struct.pack(_FLOATS[size], arg)
                )
            except (KeyError, OverflowError):
                raise ValueError(
                    f"argument {number} has {size} bytes, and cannot hold {arg}"
                ) from None
    return converted
