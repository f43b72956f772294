"""The GPU behind the stand-in libamdhip64: the emulator, on the caller's mapped memory."""

import os
import sys
from pathlib import Path

import numpy as np

from rocforge.emulator.code_object import read_kernel
from rocforge.emulator.dispatch import dispatch
from rocforge.emulator.faults import Fault
from rocforge.emulator.geometry import Geometry
from rocforge.emulator.memory import GlobalMemory


def main(stem, command, module, name, *numbers):
    code = Path(module).read_bytes()
    sizes = [p.size for p in read_kernel(code, name).parameters if not p.is_hidden]
    if command == "sizes":
        Path(f"{stem}sizes").write_text(" ".join(map(str, sizes)))
        return

    memory = GlobalMemory()
    for file in Path(stem).parent.glob(f"{Path(stem).name}memory.*"):
        address = int(file.suffix[1:])
        memory.allocate(f"memory at {address:#x}", np.asarray(np.memmap(file)), address=address)
    with Path(f"{stem}arguments").open("rb") as file:
        args = [file.read(size) for size in sizes]
    numbers = tuple(map(int, numbers))
    geometry = Geometry(numbers[:3], numbers[3:6], numbers[6])
    try:
        dispatch(code, name, geometry, args, memory, objdump=Path(os.environ["STAND_IN_OBJDUMP"]))
    except Fault as fault:
        sys.exit(str(fault))


if __name__ == "__main__":
    main(*sys.argv[1:])
