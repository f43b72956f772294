"""Decides whether a launch did what it should."""

import numpy as np

from rocforge.devices.interface import Outcome
from rocforge.gpu.launch import Array, Buffer, Launch, Tolerance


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
    expect = buffer.expect
    if expect is None:
        return None
    wrong = np.argwhere(~_matches(actual, expect, buffer.tolerance))
    if not len(wrong):
        return None
    first = tuple(wrong[0].tolist())
    return (
        f"{len(wrong)} of {actual.size} elements differ; "
        f"the first, at {list(first)}, is {actual[first]} and not {expect[first]}"
    )


def _matches(actual: Array, expect: Array, tolerance: Tolerance | None) -> Array:
    """With a tolerance, even of 0, values are compared: any NaN will do, and either zero."""
    raw = f"V{actual.itemsize}"
    same: Array = actual.view(raw) == expect.view(raw)
    # Whole numbers must not be compared as floats, which cannot hold them all.
    if tolerance and (
        actual.dtype.kind in "fc" or (actual.dtype.kind in "iu" and tolerance != Tolerance())
    ):
        wide = np.result_type(actual, np.float64)
        with np.errstate(all="ignore"):
            same |= np.isclose(
                actual.astype(wide),
                expect.astype(wide),
                tolerance.rtol,
                tolerance.atol,
                equal_nan=True,
            )
    return same
