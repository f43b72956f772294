"""`rocforge.launch`: a kernel from Python, with numpy arrays in and out.

No build stage is imported until the emulator needs its tools.
"""

import functools
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from rocforge.core.errors import BuildError, UsageError, explaining_memory
from rocforge.core.settings import Settings
from rocforge.core.steps import Reporter
from rocforge.devices import choice
from rocforge.emulator.options import IterateBounds, Options
from rocforge.emulator.tools import Tools
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import KernelWarning
from rocforge.gpu.launch import Argument, Array, Launch, three_sizes
from rocforge.kernels import compare, launch_file, run
from rocforge.kernels.arguments import convert


@explaining_memory()
def launch(
    code_object: bytes | str | os.PathLike[str],
    kernel: str,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    args: Sequence[Array | Argument | int | float] = (),
    *,
    dynamic_lds: int = 0,
    cluster: int | Sequence[int] | None = None,
    allow: str | Sequence[str] = (),
    device: str = "auto",
    launcher: str = "",
    timeout: float = choice.DEFAULT_TIMEOUT,
    step_limit: int = Options.step_limit,
    iterate_bounds: IterateBounds = "blind",
    trace_tdm: Callable[[str], None] | None = None,
) -> list[Array]:
    """Run a kernel, and return what each array among `args` holds afterwards.

    `grid` counts workgroups. The arrays that are passed in stay as they are. Raises `Fault` if the
    emulator finds one, and `RocforgeError` for anything else that goes wrong, such as a `Buffer`
    that does not end as it expects. What is only suspect, and a fault of a kind that is in `allow`,
    is a `KernelWarning`.
    """
    if isinstance(code_object, bytes):
        code = CodeObject(code_object)
    else:
        code = launch_file.read_code_object(Path(code_object))
    found = code.kernel(kernel)
    try:
        converted = convert(args, found)
        offsets = {number: placed.offset for number, placed in converted.arrays.items()}
        sizes = three_sizes(grid), three_sizes(block)
        described = Launch(
            kernel,
            *sizes,
            converted.args,
            dynamic_lds,
            found.chip,
            offsets=offsets,
            cluster=None if cluster is None else three_sizes(cluster),
            allow=[allow] if isinstance(allow, str) else list(allow),
        )
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from None
    run.check(code, described)

    settings = Settings.load()
    request = choice.Request(
        device, launcher, timeout, Options(step_limit, iterate_bounds, trace_tdm)
    )
    chooser = choice.Chooser(settings, Reporter(), request, functools.partial(_tools, settings))
    outcome = chooser.choose(described).run(code, described)
    for warning in outcome.warnings:
        warnings.warn(KernelWarning(warning), stacklevel=3)
    if outcome.fault:
        raise outcome.fault
    results = []
    for placed in converted.arrays.values():
        results.append(placed.within(outcome.contents[placed.memory]))
        if problem := compare.difference(placed.given, results[-1]):
            raise BuildError(problem)
    return results


@functools.cache
def _tools(settings: Settings) -> Tools:
    from rocforge.inputs import recipes
    from rocforge.store.forge import Forge
    from rocforge.workflows import tools

    return tools.for_emulating(Forge(settings), recipes.load())
