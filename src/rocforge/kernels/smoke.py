"""Compiles the smoke kernels, runs them on a device and compares their results with numpy's."""

from collections.abc import Sequence

from rocforge import devices
from rocforge.devices.interface import UnusableDeviceError
from rocforge.errors import RocforgeError, UsageError, suggest
from rocforge.forge import Forge
from rocforge.kernels import catalog, run
from rocforge.kernels.catalog import SmokeKernel
from rocforge.kernels.compile import KernelTools, compile_kernel
from rocforge.kernels.report import KernelResult, Report
from rocforge.progress import Step

__all__ = ["SmokeKernel", "run_smoke", "select"]


def select(only: Sequence[str]) -> list[SmokeKernel]:
    """The kernels with these names, or all if none is named. Needs no toolchain."""
    folders = catalog.find_folders()
    for name in only:
        if name not in folders:
            raise UsageError(f"there is no smoke kernel named {name}", suggest(name, folders))
    return [catalog.load(folders[name]) for name in dict.fromkeys(only or folders)]


def run_smoke(
    forge: Forge, kernels: Sequence[SmokeKernel], tools: KernelTools, request: devices.Request
) -> Report:
    """Run every kernel. One that fails, even to compile, does not stop the rest."""
    chooser = devices.Chooser(forge, request, lambda: tools.objdump)
    results = []
    with forge.step("Run the smoke kernels", total=len(kernels)) as step:
        for kernel in kernels:
            results.append(_run_one(step, kernel, tools, chooser))
            step.advance()
    return Report(results)


def _run_one(
    step: Step, kernel: SmokeKernel, tools: KernelTools, chooser: devices.Chooser
) -> KernelResult:
    launch = kernel.launch
    try:
        code_object = compile_kernel(step, kernel.source, tools, launch.chip)
        return run.run(kernel.name, code_object, launch, chooser).result
    except UnusableDeviceError:
        raise
    except RocforgeError as error:
        detail = "\n".join(run.explain(error))
        return KernelResult(kernel.name, "fail", launch.chip, "none", False, detail=detail)
