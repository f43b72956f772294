"""Decides whether a launch did what it should."""

import numpy as np

from rocforge.devices.interface import Outcome
from rocforge.gpu.launch import Array, Buffer, Launch, Tolerance
from rocforge.gpu.numbers import is_float
from rocforge.kernels.npy import is_raw

_BYTES_AT_ONCE = 1 << 18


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
        if problem := difference(buffer, outcome.contents[buffer]):
            problems.append(problem)
    return problems


def count_compared(launch: Launch, outcome: Outcome) -> int:
    """How many buffers `find_problems` compares. After a fault, none is."""
    return 0 if outcome.fault else sum(buffer.is_checked for buffer in launch.buffers)


def difference(buffer: Buffer, actual: Array) -> str | None:
    """How `actual` differs from what is expected, found piece by piece to spare memory."""
    expect = buffer.expect
    if expect is None:
        return None
    count, first, step = 0, 0, max(_BYTES_AT_ONCE // actual.itemsize, 1)
    for start in range(0, actual.size, step):
        piece = slice(start, start + step)
        wrong = ~_matches(_flat(actual, piece), _flat(expect, piece), buffer.tolerance)
        if not count:
            first = start + int(wrong.argmax())
        count += int(np.count_nonzero(wrong))
    if not count:
        return None
    index = tuple(map(int, np.unravel_index(first, actual.shape)))
    return (
        f"{buffer.name}: {count} of {actual.size} elements differ; "
        f"the first, at {list(index)}, is {_show(actual, index)} and not {_show(expect, index)}"
    )


def _flat(array: Array, piece: slice) -> Array:
    return array.reshape(-1)[piece] if array.flags.c_contiguous else array.flat[piece]


def _show(array: Array, index: tuple[int, ...]) -> str:
    value = array[index]
    return f"the bytes {value.tobytes().hex()}" if is_raw(array.dtype) else f"{value}"


def _matches(actual: Array, expect: Array, tolerance: Tolerance | None) -> Array:
    """With a tolerance, even of 0, values are compared: any NaN will do, and either zero."""
    raw = f"u{actual.itemsize}" if actual.itemsize in (1, 2, 4, 8) else f"V{actual.itemsize}"
    same: Array = actual.view(raw) == expect.view(raw)
    if tolerance is None or same.all():
        return same
    with np.errstate(all="ignore"):
        if is_float(actual.dtype) or actual.dtype.kind == "c":
            wide = np.result_type(actual if actual.itemsize > 2 else np.float32, np.float64)
            actual, expect = actual.astype(wide), expect.astype(wide)
            same |= np.isclose(actual, expect, tolerance.rtol, tolerance.atol, equal_nan=True)
        elif actual.dtype.kind in "iu":
            # Subtracted as whole numbers, as floats cannot hold them all.
            distance = (np.maximum(actual, expect) - np.minimum(actual, expect)).view(raw)
            same |= distance <= tolerance.atol + tolerance.rtol * abs(expect.astype(np.float64))
    return same
