"""Compiles the smoke kernels, runs them on a device and compares their results with numpy's."""

from collections.abc import Sequence

from rocforge import devices
from rocforge.devices.interface import UnusableDeviceError
from rocforge.errors import RocforgeError
from rocforge.forge import Forge
from rocforge.kernels import catalog, run
from rocforge.kernels.catalog import SmokeKernel
from rocforge.kernels.compile import KernelTools, compile_kernel
from rocforge.kernels.report import KernelResult, Report
from rocforge.progress import Step


def select(only: Sequence[str]) -> list[SmokeKernel]:
    """The kernels with these names, or all if none is named. Needs no toolchain."""
    return list(map(catalog.load, catalog.select(only)))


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
        detail = error.with_hint()
        return KernelResult(kernel.name, "fail", launch.chip, "none", False, detail=detail)
