"""Decides whether a launch did what it should."""

import numpy as np

from rocforge.devices.interface import Outcome
from rocforge.kernels.launch import Array, Buffer, Launch


def find_problems(launch: Launch, outcome: Outcome) -> list[str]:
    """What went wrong, in words. A pass has no problems."""
    fault = outcome.fault
    if fault and fault.kind.value == launch.expect_fault:
        return []
    problems = []
    if launch.expect_fault:
        problems.append(f"expected the fault {launch.expect_fault}, which did not happen")
    if fault:
        return [*problems, str(fault), *([f"hint: {fault.hint}"] if fault.hint else [])]
    for buffer in launch.buffers:
        if problem := _compare(buffer, outcome.contents[buffer]):
            problems.append(f"{buffer.name}: {problem}")
    return problems


def _compare(buffer: Buffer, actual: Array) -> str | None:
    """Compares bits, so a NaN equals itself and the two zeros differ."""
    expect = buffer.expect
    if expect is None:
        return None
    raw = f"V{actual.itemsize}"
    wrong = np.argwhere(actual.view(raw) != expect.view(raw))
    if not len(wrong):
        return None
    first = tuple(wrong[0].tolist())
    return (
        f"{len(wrong)} of {actual.size} elements differ; "
        f"the first, at {list(first)}, is {actual[first]} and not {expect[first]}"
    )
