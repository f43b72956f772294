"""The GPU behind the stand-in libamdhip64: the emulator, on the caller's mapped memory."""

import os
import sys
from pathlib import Path

import numpy as np

from rocforge.emulator.session import Session, Tools
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import Fault
from rocforge.gpu.geometry import Geometry


def main(stem, command, module, name, *numbers):
    code = CodeObject(Path(module).read_bytes())
    sizes = [p.size for p in code.kernel(name).parameters if not p.is_hidden]
    if command == "sizes":
        Path(f"{stem}sizes").write_text(" ".join(map(str, sizes)))
        return

    session = Session(Tools(*(Path(os.environ[f"STAND_IN_{n}"]) for n in ("OBJDUMP", "CORE"))))
    for file in Path(stem).parent.glob(f"{Path(stem).name}memory.*"):
        address = int(file.suffix[1:])
        session.map(f"memory at {address:#x}", np.asarray(np.memmap(file)), address=address)
    with Path(f"{stem}arguments").open("rb") as file:
        args = [file.read(size) for size in sizes]
    numbers = tuple(map(int, numbers))
    geometry = Geometry(numbers[:3], numbers[3:6], numbers[6], numbers[7:] or None)
    try:
        session.launch(session.load(code), name, geometry, args)
    except Fault as fault:
        sys.exit(str(fault))


if __name__ == "__main__":
    main(*sys.argv[1:])
