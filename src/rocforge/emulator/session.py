"""The emulator's entry point: loads modules, holds memory, and launches kernels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rocforge.emulator import abi
from rocforge.emulator.execution import Execution
from rocforge.emulator.hostcall import INTERRUPTS, Hostcalls
from rocforge.emulator.listing import Listing
from rocforge.emulator.loader import load_image
from rocforge.emulator.memory import Bytes, Fetch, GlobalMemory
from rocforge.emulator.native import library
from rocforge.emulator.native.interface import Layout
from rocforge.emulator.options import Options
from rocforge.emulator.program import Program
from rocforge.emulator.tools import Tools
from rocforge.gpu.chips import require_emulated
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.geometry import Geometry, check_launch


@dataclass(frozen=True)
class Module:
    """A code object in a session's memory. Its globals keep their values between launches."""

    code_object: CodeObject
    address: int
    program: Program
    may_print: bool
    entries: dict[str, int] = field(default_factory=dict)
    # The kernels whose workgroups have been seen to share what they write.
    sharing: set[str] = field(default_factory=set)


class Session:
    """One emulated GPU."""

    def __init__(self, tools: Tools) -> None:
        self._objdump, self._core = tools.objdump, library.load(tools.core)
        self._memory = GlobalMemory()

    def load(self, code_object: CodeObject, address: int | None = None) -> Module:
        """A kernel is decoded only when it is first launched. `free` takes the module away."""
        require_emulated(code_object.chip)
        address = load_image(code_object, self._memory, address)
        program = Program(self._core, Listing(code_object, self._objdump), address)
        may_print = any(word in code_object.data for word in INTERRUPTS)
        return Module(code_object, address, program, may_print)

    def allocate(self, name: str, size: int) -> tuple[int, Bytes]:
        """Makes a buffer, and returns its address and its bytes."""
        data = np.full(size, Layout.JUNK_BYTE, np.uint8)
        return self.map(name, data), data

    def map(
        self,
        name: str,
        data: Bytes,
        *,
        address: int | None = None,
        straddle_4gib: int | None = None,
        fetch: Fetch | None = None,
    ) -> int:
        """Lets kernels read and write the caller's bytes, and returns their address.

        The first byte lands at `address`, or the one at `straddle_4gib` on a 4 GiB boundary.
        Each launch calls `fetch` with a part of `data` before it first uses that part.
        """
        return self._memory.allocate(
            name, data, address=address, straddle_4gib=straddle_4gib, fetch=fetch
        )

    def contents(self, address: int) -> Bytes:
        """The bytes of the buffer or the module that starts at this address."""
        return self._memory.contents(address)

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
        for fault in abi.check_descriptor(kernel):
            if fault.kind.value not in options.allow:
                raise fault
            options.on_warning(fault)
        if kernel_name not in module.entries:
            module.entries[kernel_name] = abi.translate_entry(kernel, module.program)
        memory = self._memory.fork()  # what the launch allocates for itself ends with it
        has_buffer = any(each.kind == "hidden_hostcall_buffer" for each in kernel.parameters)
        hostcalls = (
            Hostcalls(memory, options.on_output) if has_buffer and module.may_print else None
        )
        entry = abi.EntryState(
            kernel, geometry, args, memory, hostcalls.address if hostcalls else 0
        )
        entry.dispatch.entry = module.entries[kernel_name]
        execution = Execution(self._core, module.program, entry, memory, options, hostcalls)
        execution.needs_one_thread = kernel_name in module.sharing
        steps = execution.run()
        if execution.needs_one_thread:
            module.sharing.add(kernel_name)
        return steps
