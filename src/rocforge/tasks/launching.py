"""Tasks that compile and run kernels."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from rocforge import containers
from rocforge.errors import BuildError
from rocforge.forge import Forge
from rocforge.tasks import needs
from rocforge.tasks.building import build_both
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.kernel_flags import compiler_outputs, device_request, output_file
from rocforge.tasks.support import make_forge, task

if TYPE_CHECKING:
    from rocforge.devices import Request
    from rocforge.kernels.compile import KernelTools
    from rocforge.kernels.report import Report

_JUNIT_HELP = "Also write the results to this file as JUnit XML."


@task(
    builds="dialect",
    repeatable=["only"],
    needs=needs.of_smoke,
    only="Run just this kernel. May be repeated.",
    junit=_JUNIT_HELP,
)
def smoke(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    only: Sequence[str] | None = None,
    device: str = "auto",
    launcher: str = "",
    timeout: str = "",
    trace_tdm: bool = False,
    iterate_bounds: str = "blind",
    runtime: str = "auto",
    junit: str = "",
    json: bool = False,
    jobs: str = "",
    locked: bool = False,
) -> None:
    """Build what is missing, then compile the smoke kernels, run them and check their results."""
    forge = make_forge(context, jobs, locked, runtime)
    request = device_request(device, launcher, timeout, trace_tdm, iterate_bounds)
    junit_path = output_file(junit) if junit else None
    _publish(run_smoke_kernels(forge, recipe, only or (), request), json, junit_path)


@task(
    needs=needs.of_launch,
    file="A launch file, or a folder with a launch.yaml.",
    step_limit="Wave-instructions after which the emulator takes a workgroup for hung.",
    out="Save what the buffers hold afterwards in this folder, as argN.npy.",
    junit=_JUNIT_HELP,
)
def launch(
    context: Context,
    file: str,
    device: str = "auto",
    launcher: str = "",
    timeout: str = "",
    trace_tdm: bool = False,
    iterate_bounds: str = "blind",
    step_limit: str = "",
    out: str = "",
    recipe: str = DEFAULT_RECIPE,
    runtime: str = "auto",
    junit: str = "",
    json: bool = False,
) -> None:
    """Run any code object as a launch file describes, and check its results. Builds nothing."""
    import numpy as np

    from rocforge import devices, recipes
    from rocforge.kernels import launch_file, run
    from rocforge.kernels.report import Report
    from rocforge.toolchain.base import disassembler

    forge = make_forge(context, runtime=runtime)
    request = device_request(device, launcher, timeout, trace_tdm, iterate_bounds, step_limit)
    junit_path = output_file(junit) if junit else None
    code_object, described = launch_file.load(Path(file).expanduser())
    loaded = recipes.load(recipe)

    def find_objdump() -> Path:
        return containers.prepared_tools().get("objdump") or disassembler(forge, loaded)

    done = run.run(
        described.kernel, code_object, described, devices.Chooser(forge, request, find_objdump)
    )
    for buffer, contents in done.outcome.contents.items() if out else ():
        np.save(output_file(f"{out}/arg{described.args.index(buffer)}.npy"), contents)
    _publish(Report([done.result], containers.current()), json, junit_path)


@task(
    builds="dialect",
    needs=needs.of_compile,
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
    recipe: str = DEFAULT_RECIPE,
    runtime: str = "auto",
) -> None:
    """Compile MLIR with TDM ops to a code object, and print the paths written."""
    from rocforge import recipes
    from rocforge.kernels import compile as compiler

    forge, source = make_forge(context, runtime=runtime), Path(file).expanduser()
    chip = chip or recipes.load(recipe).spec.rocm.chip
    compiler.check_request(source, chip)
    outputs = compiler_outputs(source, out, keep_ir, keep_asm)
    tools = _kernel_tools(forge, recipe)
    with forge.step(f"Compile {source.name}") as step:
        for path, make in outputs:
            path.write_bytes(make(step, source, tools, chip))
    print("\n".join(str(path) for path, _ in outputs))


def run_smoke_kernels(
    forge: Forge, recipe: str, only: Sequence[str], request: "Request"
) -> "Report":
    from rocforge.kernels.smoke import run_smoke, select

    kernels = select(only)
    report = run_smoke(forge, kernels, _kernel_tools(forge, recipe), request)
    return dataclasses.replace(report, image=containers.current())


def _kernel_tools(forge: Forge, recipe: str) -> "KernelTools":
    from rocforge.kernels.compile import KernelTools
    from rocforge.toolchain import Toolchain

    if prepared := containers.prepared_tools():
        toolchain, dialect = Toolchain(prepared["toolchain"]), prepared["dialect"]
    else:
        toolchain, dialect = build_both(forge, recipe)
    return KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)


def _publish(report: "Report", as_json: bool, junit: Path | None) -> None:
    print(report.as_json() if as_json else report.as_text())
    if junit:
        junit.write_text(report.as_junit(), encoding="utf-8")
    if not report.ok:
        raise BuildError("not every kernel that ran has passed, or none ran")
