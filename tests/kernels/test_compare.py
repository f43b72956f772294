import tracemalloc

import numpy as np

from rocforge.devices.interface import Outcome
from rocforge.gpu.faults import Fault, FaultKind
from rocforge.kernels.compare import find_problems
from rocforge.kernels.launch import Buffer, Launch, Tolerance, guarded_memref


def launch_of(args, **options):
    return Launch("kernel", (1, 1, 1), (1, 1, 1), args, **options)


def test_floats_are_compared_by_their_bits():
    buffer = Buffer("out", np.ones(2), np.array([np.nan, 0.0]))
    launch = launch_of([buffer])
    assert find_problems(launch, Outcome({buffer: np.array([np.nan, 0.0])})) == []
    assert find_problems(launch, Outcome({buffer: np.array([np.nan, -0.0])})) == [
        "out: 1 of 2 elements differ; the first, at [1], is -0.0 and not 0.0"
    ]


def test_a_guarded_memref_is_a_window_whose_surroundings_are_checked():
    data = np.arange(6, dtype=np.int16).reshape(2, 3)
    args = guarded_memref("out", data, expect=data, margin=1)
    buffer, _, offset, *layout = args
    assert (offset, layout) == (6, [2, 3, 5, 1])
    assert buffer.initial.flat[offset + 5 + 2] == data[1, 2]

    overrun = buffer.initial.copy()
    overrun.flat[offset + 3] = 0
    (problem,) = find_problems(launch_of(args), Outcome({buffer: overrun}))
    assert "at [1, 4]" in problem


def test_only_the_expected_fault_is_a_pass():
    launch = launch_of([], expect_fault="deadlock")
    assert find_problems(launch, Outcome({}, Fault(FaultKind.DEADLOCK, "stuck"))) == []
    assert "expected the fault deadlock" in find_problems(launch, Outcome({}))[0]
    other = Outcome({}, Fault(FaultKind.STEP_LIMIT, "spun"))
    assert "step-limit: spun" in find_problems(launch, other)


def test_comparing_takes_little_memory_and_finds_a_late_difference():
    expect = np.zeros((2000, 4000), np.float32)
    actual = expect + np.float32(0.5)
    actual[1500, 7] = actual[1999, 0] = 2
    buffer = Buffer("out", expect, expect, Tolerance(atol=1))
    tracemalloc.start()
    (problem,) = find_problems(launch_of([buffer]), Outcome({buffer: actual}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "2 of 8000000 elements differ; the first, at [1500, 7]" in problem
    assert peak < expect.nbytes / 8


def test_a_tolerance_on_whole_numbers_is_exact():
    expect = np.int64([2**60, 2**60, -(2**63)])
    buffer = Buffer("out", expect, expect, Tolerance(atol=1))
    actual = np.int64([2**60 - 1, 2**60 + 2, 2**63 - 1])
    (problem,) = find_problems(launch_of([buffer]), Outcome({buffer: actual}))
    assert "2 of 3 elements differ; the first, at [1]" in problem
