"""Reads the flags that the tasks for kernels share."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, cast

from rocforge.errors import UsageError
from rocforge.tasks.support import whole_number

if TYPE_CHECKING:
    from rocforge.devices import Request


def device_request(
    device: str,
    launcher: str = "",
    timeout: str = "",
    trace_tdm: bool = False,
    iterate_bounds: str = "blind",
    step_limit: str = "",
) -> "Request":
    from rocforge import devices
    from rocforge.emulator.options import IterateBounds, Options

    options = Options(
        step_limit=whole_number("step-limit", step_limit) if step_limit else Options.step_limit,
        iterate_bounds=cast(IterateBounds, iterate_bounds),
        on_transfer=functools.partial(print, file=sys.stderr) if trace_tdm else None,
    )
    seconds = whole_number("timeout", timeout) if timeout else devices.DEFAULT_TIMEOUT
    return devices.Request(device, launcher, seconds, options)


def output_file(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_dir():
        raise UsageError(f"{name} is a folder", "name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def compiler_outputs(
    source: Path, out: str, keep_ir: bool, keep_asm: bool
) -> list[tuple[Path, Callable[..., bytes]]]:
    """Each file with what makes it. The earliest form first, to look at if a later one fails."""
    from rocforge.kernels import compile as compiler

    code_object = output_file(out or f"{source.stem}.hsaco")
    outputs: list[tuple[Path, Callable[..., bytes]]] = [
        *([(code_object.with_suffix(".lowered.mlir"), compiler.to_lowered_ir)] if keep_ir else []),
        *([(code_object.with_suffix(".s"), compiler.to_assembly)] if keep_asm else []),
        (code_object, compiler.compile_kernel),
    ]
    if len({path.resolve() for path in [source, *dict(outputs)]}) <= len(outputs):
        raise UsageError("one of these files would overwrite another", "choose another --out")
    return outputs
