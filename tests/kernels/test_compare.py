import numpy as np

from rocforge.devices.interface import Outcome
from rocforge.gpu.faults import Fault, FaultKind
from rocforge.kernels.compare import find_problems
from rocforge.kernels.launch import Buffer, Launch, guarded_memref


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
