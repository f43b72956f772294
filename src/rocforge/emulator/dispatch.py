"""The emulator's entry point: checks a launch, and runs it one workgroup after another."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rocforge.emulator.abi import EntryState
from rocforge.emulator.chips import require_emulated
from rocforge.emulator.code_object import read_kernel
from rocforge.emulator.disassembly import disassemble
from rocforge.emulator.geometry import Geometry, check_launch
from rocforge.emulator.loader import load_image
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.options import Options
from rocforge.emulator.scheduler import Scheduler


def dispatch(
    code_object: bytes,
    kernel_name: str,
    geometry: Geometry,
    args: Sequence[bytes],
    memory: GlobalMemory,
    *,
    objdump: Path,
    options: Options | None = None,
) -> int:
    """Run a kernel on `memory`, and count the wave-instructions. Raises `Fault` if it goes wrong.

    `args` holds the bytes of each explicit argument: for a buffer, its address in `memory`.
    """
    kernel = read_kernel(code_object, kernel_name)
    require_emulated(kernel.chip)
    check_launch(kernel, geometry, [len(arg) for arg in args])
    options = options or Options()
    memory = memory.fork()  # what the launch allocates for itself ends with it
    entry = EntryState(kernel, geometry, args, memory, load_image(code_object, memory), options)
    scheduler = Scheduler(disassemble(code_object, objdump, kernel.chip), options.step_limit)
    with np.errstate(all="ignore"):  # a GPU divides by zero in silence
        scheduler.run(entry.clusters())
    return scheduler.steps
