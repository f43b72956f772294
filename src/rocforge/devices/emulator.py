"""The emulator as a device."""

from pathlib import Path

import numpy as np

from rocforge.devices.interface import Outcome
from rocforge.emulator.abi import Geometry
from rocforge.emulator.code_object import CHIP
from rocforge.emulator.dispatch import DEFAULT_STEP_LIMIT, dispatch
from rocforge.emulator.faults import Fault
from rocforge.emulator.memory import GlobalMemory
from rocforge.kernels.launch import Argument, Buffer, Launch


class EmulatorDevice:
    name = "emulator"
    emulated = True

    def __init__(self, objdump: Path, step_limit: int = DEFAULT_STEP_LIMIT) -> None:
        self._objdump = objdump
        self._step_limit = step_limit

    def why_not(self, launch: Launch) -> str | None:
        return None if launch.chip == CHIP else f"the emulator runs only {CHIP}"

    def run(self, code_object: bytes, launch: Launch) -> Outcome:
        memory = GlobalMemory()
        contents = {buffer: buffer.initial.copy(order="C") for buffer in launch.buffers}
        addresses = {
            buffer: memory.allocate(buffer.name, array.reshape(-1).view(np.uint8))
            for buffer, array in contents.items()
        }

        def encode(arg: Argument) -> bytes:
            if isinstance(arg, Buffer):
                return addresses[arg].to_bytes(8, "little")
            return arg if isinstance(arg, bytes) else arg.tobytes()

        try:
            dispatch(
                code_object,
                launch.kernel,
                Geometry(launch.grid, launch.block, launch.dynamic_lds),
                [encode(arg) for arg in launch.args],
                memory,
                objdump=self._objdump,
                step_limit=self._step_limit,
            )
        except Fault as fault:
            return Outcome(contents, fault)
        return Outcome(contents)
