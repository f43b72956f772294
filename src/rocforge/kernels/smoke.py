"""Compiles the smoke kernels, runs them on a device and compares their results with numpy's."""

import time
from collections.abc import Sequence

from rocforge import devices
from rocforge.devices.interface import Device
from rocforge.errors import RocforgeError, UsageError, suggest
from rocforge.forge import Forge
from rocforge.kernels import catalog
from rocforge.kernels.catalog import SmokeKernel
from rocforge.kernels.compare import find_problems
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
    forge: Forge, kernels: Sequence[SmokeKernel], tools: KernelTools, device: str
) -> Report:
    """Run every kernel. One that fails, even to compile, does not stop the rest."""
    chosen = devices.open_device(device, tools.objdump, forge.reporter)
    results = []
    with forge.step("Run the smoke kernels", total=len(kernels)) as step:
        for kernel in kernels:
            results.append(_run_one(step, kernel, tools, chosen))
            step.advance()
    return Report(results)


def _run_one(step: Step, kernel: SmokeKernel, tools: KernelTools, device: Device) -> KernelResult:
    launch = kernel.launch
    where = (launch.chip, device.name, device.emulated)
    if reason := device.why_not(launch):
        return KernelResult(kernel.name, "skip", *where, detail=reason)

    start, fault = time.monotonic(), None
    try:
        outcome = device.run(compile_kernel(step, kernel.source, tools, launch.chip), launch)
        problems, fault = find_problems(launch, outcome), outcome.fault
    except RocforgeError as error:
        problems = [str(error), *([f"hint: {error.hint}"] if error.hint else [])]
    return KernelResult(
        kernel.name,
        "fail" if problems else "pass",
        *where,
        seconds=round(time.monotonic() - start, 3),
        detail="\n".join(problems),
        fault=fault,
    )
