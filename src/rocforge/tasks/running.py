"""Tasks that compile and run kernels."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context
from invoke.exceptions import Exit

from rocforge.core.errors import BuildError
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import (
    Flags,
    among,
    command_after_dashes,
    device_request,
    emulator_options,
    load_recipe,
    make_forge,
    spell,
)

if TYPE_CHECKING:
    from rocforge.containers.runtime import Needs
    from rocforge.devices.choice import Request
    from rocforge.kernels.report import Report
    from rocforge.workflows.compile import Compilation

_STEP_LIMIT_HELP = "Wave-instructions with no new result after which a workgroup counts as hung."


def _smoke_needs(flags: Flags) -> "Needs":
    from rocforge.workflows.smoke import needs, prepare_reports

    only = flags["only"] or ()
    reports = prepare_reports(load_recipe(flags["recipe"]), only, flags["junit"])
    return needs(only, _request(flags), reports)


def _launch_needs(flags: Flags) -> "Needs":
    from rocforge.workflows.launch_file import needs

    file = Path(flags["file"]).expanduser()
    return needs(load_recipe(flags["recipe"]), file, _request(flags), flags["out"], flags["junit"])


def _compile_needs(flags: Flags) -> "Needs":
    return _compilation(
        **among(flags, "file", "chip", "out", "keep_ir", "keep_asm", "recipe")
    ).needs()


@task(
    builds="dialect",
    repeatable=["only", "allow"],
    needs=_smoke_needs,
    only="Run just this kernel. May be repeated.",
)
def smoke(
    context: Context,
    recipe: str = "",
    only: Sequence[str] | None = None,
    device: str = "auto",
    launcher: str = "",
    timeout: str = "",
    trace_tdm: bool = False,
    iterate_bounds: str = "blind",
    allow: Sequence[str] | None = None,
    runtime: str = "auto",
    junit: str = "",
    json: bool = False,
    jobs: str = "",
    locked: bool = False,
) -> None:
    """Build what is missing, then compile the smoke kernels, run them and check their results."""
    from rocforge.workflows.smoke import smoke

    forge = make_forge(context, jobs, locked, runtime)
    request = device_request(device, launcher, timeout, trace_tdm, iterate_bounds, allow=allow)
    _publish(smoke(forge, load_recipe(recipe), only or (), request, junit), json)


@task(
    needs=_launch_needs,
    repeatable=["allow"],
    file="A launch file, or a folder with a launch.yaml.",
    step_limit=_STEP_LIMIT_HELP,
    out="Save what the buffers hold afterwards in this folder, as argN.npy.",
)
def launch(
    context: Context,
    file: str,
    device: str = "auto",
    launcher: str = "",
    timeout: str = "",
    trace_tdm: bool = False,
    iterate_bounds: str = "blind",
    allow: Sequence[str] | None = None,
    step_limit: str = "",
    out: str = "",
    recipe: str = "",
    runtime: str = "auto",
    junit: str = "",
    json: bool = False,
) -> None:
    """Run any code object as a launch file describes, and check its results. Builds nothing."""
    from rocforge.workflows.launch_file import launch

    forge, path = make_forge(context, runtime=runtime), Path(file).expanduser()
    request = device_request(
        device, launcher, timeout, trace_tdm, iterate_bounds, step_limit, allow
    )
    _publish(launch(forge, load_recipe(recipe), path, request, out, junit), json)


@task(
    forward=False,
    repeatable=["allow"],
    chip="The GPU that the command sees: gfx1250 or gfx950. Default: the recipe's.",
    json="Also write the summary to this file as JSON.",
    save_faults="Save each faulting launch in this folder, as a launch file that repeats it.",
    step_limit=_STEP_LIMIT_HELP,
)
def emulate(
    context: Context,
    chip: str = "",
    allow: Sequence[str] | None = None,
    json: str = "",
    save_faults: str = "",
    trace_tdm: bool = False,
    iterate_bounds: str = "blind",
    step_limit: str = "",
    recipe: str = "",
    runtime: str = "auto",
) -> None:
    """Run a command that sees the emulator as its GPU: emulate -- COMMAND."""
    flags = {name: value for name, value in locals().items() if value and name != "context"}
    from rocforge.workflows.contained import wants_container
    from rocforge.workflows.emulate import Request, check, emulate, in_container

    options = emulator_options(trace_tdm, iterate_bounds, step_limit, allow)
    request = Request(chip, options, json, save_faults)
    forge, loaded = make_forge(context, runtime=runtime), load_recipe(recipe)
    command = command_after_dashes()
    check(loaded, command, request)
    if wants_container(forge, runtime, lambda: loaded):
        exit_code = in_container(forge, loaded, spell(flags), command, request)
    else:
        exit_code = emulate(forge, loaded, command, request)
    if exit_code:
        raise Exit(code=exit_code)


@task(
    builds="dialect",
    needs=_compile_needs,
    file="An MLIR file with one gpu.module.",
    out="The code object to write. Default: the file's name with .hsaco, in this folder.",
    chip="The chip to compile for. Default: the recipe's.",
    keep_ir="Also write the lowered MLIR beside it, as NAME.lowered.mlir.",
    keep_asm="Also write the assembly beside it, as NAME.s.",
)
def compile(
    context: Context,
    file: str,
    out: str = "",
    chip: str = "",
    keep_ir: bool = False,
    keep_asm: bool = False,
    recipe: str = "",
    runtime: str = "auto",
) -> None:
    """Compile MLIR with TDM ops to a code object, and print the paths written."""
    compilation = _compilation(file, chip, out, keep_ir, keep_asm, recipe)
    print(*compilation.run(make_forge(context, runtime=runtime), load_recipe(recipe)), sep="\n")


def _compilation(
    file: str, chip: str, out: str, keep_ir: bool, keep_asm: bool, recipe: str
) -> "Compilation":
    from rocforge.workflows.compile import Compilation

    return Compilation.plan(
        load_recipe(recipe), Path(file).expanduser(), chip, out, keep_ir, keep_asm
    )


def _request(flags: Flags) -> "Request":
    names = ("device", "launcher", "timeout", "trace_tdm", "iterate_bounds", "step_limit", "allow")
    return device_request(**among(flags, *names))


def _publish(report: "Report", as_json: bool) -> None:
    print(report.as_json() if as_json else report.as_text())
    if not report.ok:
        raise BuildError("not every kernel that ran has passed, or none ran")
