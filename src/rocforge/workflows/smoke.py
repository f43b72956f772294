"""Compiles the smoke kernels, runs them on a device and compares their results with numpy's."""

from collections.abc import Sequence
from pathlib import Path

from rocforge.containers import inside
from rocforge.containers.runtime import Needs
from rocforge.core.errors import RocforgeError
from rocforge.core.steps import Step
from rocforge.devices import choice
from rocforge.devices.interface import UnusableDeviceError
from rocforge.gpu.code_object import CodeObject
from rocforge.inputs.project import Project
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.kernels import catalog, run
from rocforge.kernels.catalog import SmokeKernel
from rocforge.kernels.compile import KernelTools, compile_kernel
from rocforge.kernels.report import KernelResult, Report
from rocforge.store.forge import Forge
from rocforge.workflows import outputs
from rocforge.workflows.tools import beside, for_compiling


def smoke(
    forge: Forge, recipe: Recipe, only: Sequence[str], request: choice.Request, junit: str = ""
) -> Report:
    """Builds what is missing, and runs the kernels with these names, or else all."""
    kernels = select(only)
    reports = prepare_reports(recipe, only, junit)
    report = run_smoke(forge, kernels, for_compiling(forge, recipe), request)
    for path in reports:
        outputs.write(path, report.as_junit().encode())
    return report


def prepare_reports(recipe: Recipe, only: Sequence[str], junit: str) -> list[Path]:
    """The JUnit file, if one is asked for. It must not replace a kernel's own files."""
    names = (catalog.SOURCE, catalog.SCRIPT)
    inputs = [folder / name for folder in _folders(only) for name in names]
    outputs.prepare(outputs.named(junit), inputs, recipe)
    return outputs.named(junit)


def needs(only: Sequence[str], request: choice.Request, reports: Sequence[Path] = ()) -> Needs:
    """Says what a container must offer. Bad input is refused before one starts."""
    folders = _folders(only)
    gpus = request.gpus_for(catalog.load(folder).launch for folder in folders)
    return Needs(
        gpus=gpus,
        uses_hip=bool(gpus or request.launcher_argv),
        writes=reports,
        launch_seconds=request.timeout * len(folders),
    )


def select(only: Sequence[str]) -> list[SmokeKernel]:
    """The kernels with these names, or all if none is named. Needs no toolchain."""
    return list(map(catalog.load, _folders(only)))


def run_smoke(
    forge: Forge, kernels: Sequence[SmokeKernel], tools: KernelTools, request: choice.Request
) -> Report:
    """Run every kernel. One that fails, even to compile, does not stop the rest."""
    chooser = choice.Chooser(forge.settings, forge.reporter, request, lambda: beside(forge, tools))
    results = []
    with forge.step("Run the smoke kernels", total=len(kernels)) as step:
        for kernel in kernels:
            results.append(_run_one(step, kernel, tools, chooser))
            step.advance()
    return Report(results, inside.current())


def _folders(only: Sequence[str]) -> list[Path]:
    return catalog.select(Project.here().search_path("kernels"), only)


def _run_one(
    step: Step, kernel: SmokeKernel, tools: KernelTools, chooser: choice.Chooser
) -> KernelResult:
    launch = kernel.launch
    try:
        code_object = CodeObject(compile_kernel(step, kernel.source, tools, launch.chip))
        return run.run(kernel.name, code_object, launch, chooser).result
    except UnusableDeviceError:
        raise
    except RocforgeError as error:
        detail = error.with_hint()
        return KernelResult(kernel.name, "fail", launch.chip, "none", False, detail=detail)
