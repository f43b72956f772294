"""The emulator's entry point: loads modules, holds memory, and launches kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rocforge.emulator.abi import EntryState
from rocforge.emulator.disassembly import disassemble
from rocforge.emulator.loader import load_image
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.options import Options
from rocforge.emulator.scheduler import Program, Scheduler
from rocforge.emulator.storage import Bytes
from rocforge.gpu.chips import require_emulated
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.geometry import Geometry, check_launch

_UNDEFINED_BYTE = 0xCD


@dataclass(frozen=True)
class Module:
    """A code object in a session's memory. Its globals keep their values between launches."""

    code_object: CodeObject
    address: int
    program: Program


class Session:
    """One emulated GPU. `objdump` is the llvm-objdump that decodes its machine code."""

    def __init__(self, objdump: Path) -> None:
        self._objdump = objdump
        self._memory = GlobalMemory()

    def load(self, code_object: CodeObject) -> Module:
        require_emulated(code_object.chip)
        address = load_image(code_object, self._memory)
        instructions = disassemble(code_object.data, self._objdump, code_object.chip)
        return Module(code_object, address, Program(instructions))

    def allocate(self, name: str, size: int) -> tuple[int, Bytes]:
        """Makes a buffer, and returns its address and its bytes."""
        data = np.full(size, _UNDEFINED_BYTE, np.uint8)
        return self.map(name, data), data

    def map(
        self,
        name: str,
        data: Bytes,
        *,
        address: int | None = None,
        straddle_4gib: int | None = None,
    ) -> int:
        """Lets kernels read and write the caller's bytes, and returns their address.

        The first byte lands at `address`, or the one at `straddle_4gib` on a 4 GiB boundary.
        """
        return self._memory.allocate(name, data, address=address, straddle_4gib=straddle_4gib)

    def free(self, address: int) -> None:
        """Takes away what `allocate` or `map` put at this address."""
        self._memory.free(address)

    def launch(
        self,
        module: Module,
        kernel_name: str,
        geometry: Geometry,
        args: Sequence[bytes],
        options: Options | None = None,
    ) -> int:
        """Runs a kernel, and counts its wave-instructions. Raises `Fault` if it goes wrong.

        `args` holds the bytes of each explicit argument: for a buffer, its address.
        """
        kernel, options = module.code_object.kernel(kernel_name), options or Options()
        check_launch(kernel, geometry, [len(arg) for arg in args])
        memory = self._memory.fork()  # what the launch allocates for itself ends with it
        entry = EntryState(kernel, geometry, args, memory, module.address, options)
        scheduler = Scheduler(module.program, options.step_limit)
        with np.errstate(all="ignore"):  # a GPU divides by zero in silence
            scheduler.run(entry.clusters())
        return scheduler.steps
