"""`rocforge.launch`: a kernel from Python, with numpy arrays in and out.

No build stage is imported until the emulator needs its disassembler.
"""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from rocforge.core.errors import UsageError
from rocforge.core.settings import Settings
from rocforge.core.steps import Reporter
from rocforge.devices import choice
from rocforge.emulator.options import IterateBounds, Options
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.launch import Argument, Array, Buffer, Launch, three_sizes
from rocforge.kernels import launch_file, run
from rocforge.kernels.arguments import convert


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
    timeout: float = choice.DEFAULT_TIMEOUT,
    step_limit: int = Options.step_limit,
    iterate_bounds: IterateBounds = "blind",
    trace_tdm: Callable[[str], None] | None = None,
) -> list[Array]:
    """Run a kernel, and return what each array among `args` holds afterwards.

    `grid` counts workgroups. The arrays that are passed in stay as they are. Raises `Fault` if the
    emulator finds one, and `RocforgeError` for anything else that goes wrong.
    """
    if isinstance(code_object, bytes):
        code = CodeObject(code_object)
    else:
        code = launch_file.read_code_object(Path(code_object))
    found = code.kernel(kernel)
    sizes = [parameter.size for parameter in found.parameters if not parameter.is_hidden]
    try:
        arguments = convert(args, sizes)
        described = Launch(
            kernel, three_sizes(grid), three_sizes(block), arguments, dynamic_lds, found.chip
        )
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from None
    run.check(code, described)

    settings = Settings.load()
    request = choice.Request(
        device, launcher, timeout, Options(step_limit, iterate_bounds, trace_tdm)
    )
    chooser = choice.Chooser(settings, Reporter(), request, functools.partial(_objdump, settings))
    outcome = chooser.choose(described).run(code, described)
    if outcome.fault:
        raise outcome.fault
    return [outcome.contents[arg] for arg in arguments if isinstance(arg, Buffer)]


@functools.cache
def _objdump(settings: Settings) -> Path:
    from rocforge.inputs import recipes
    from rocforge.store.forge import Forge
    from rocforge.workflows import tools

    return tools.disassembler(Forge(settings), recipes.load())
