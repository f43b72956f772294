"""Runs one launch on the device that suits it, and judges the outcome."""

import time
from dataclasses import dataclass

from rocforge.core.errors import BuildError, explaining_memory
from rocforge.devices.choice import Chooser
from rocforge.devices.interface import Outcome, Skipped
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.geometry import check_launch
from rocforge.gpu.launch import Buffer, Launch
from rocforge.kernels.compare import count_compared, find_problems
from rocforge.kernels.report import KernelResult
from rocforge.kernels.size_multiples import check_size_multiples

_POINTER_BYTES = 8


@dataclass(frozen=True)
class Run:
    result: KernelResult
    outcome: Outcome


def check(code_object: CodeObject, launch: Launch) -> None:
    """Refuses a launch that does not fit its kernel. On a GPU, it would corrupt memory or hang."""
    sizes = [_POINTER_BYTES if isinstance(arg, Buffer) else len(arg) for arg in launch.values]
    check_launch(code_object.kernel(launch.kernel), launch.geometry, sizes)
    check_size_multiples(code_object, launch.kernel, launch.values)


def run(name: str, code_object: CodeObject, launch: Launch, devices: Chooser) -> Run:
    check(code_object, launch)
    where, outcome, start = ("hip", False), Outcome(), time.monotonic()
    compared = 0
    try:
        device = devices.choose(launch)
        where = device.name, device.emulated
        with explaining_memory():
            outcome = device.run(code_object, launch)
            problems = find_problems(launch, outcome)
        compared = count_compared(launch, outcome)
    except Skipped as skip:
        return Run(KernelResult(name, "skip", launch.chip, *where, detail=str(skip)), outcome)
    except BuildError as error:
        problems = [error.with_hint()]
    result = KernelResult(
        name,
        "fail" if problems else "pass",
        launch.chip,
        *where,
        seconds=round(time.monotonic() - start, 3),
        detail="\n".join(problems),
        fault=outcome.fault,
        instructions=outcome.instructions,
        compared=compared,
        warnings=outcome.warnings,
    )
    return Run(result, outcome)
