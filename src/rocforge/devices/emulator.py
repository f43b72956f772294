"""The emulator as a device."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rocforge.devices.interface import Outcome
from rocforge.emulator.options import Options
from rocforge.emulator.session import Session, Tools
from rocforge.gpu.chips import require_emulated
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import Fault
from rocforge.gpu.launch import Buffer, Launch


@dataclass
class EmulatorDevice:
    """`find_tools` is called only when a kernel is about to run, as it may have to download."""

    find_tools: Callable[[], Tools]
    options: Options
    name: str = "emulator"
    emulated: bool = True

    def run(self, code_object: CodeObject, launch: Launch) -> Outcome:
        require_emulated(launch.chip)  # before any tool is downloaded
        session = Session(self.find_tools())
        contents = {buffer: buffer.initial.copy(order="C") for buffer in launch.buffers}
        addresses = {
            buffer: session.map(
                buffer.name, array.reshape(-1).view(np.uint8), straddle_4gib=buffer.straddle_4gib
            )
            for buffer, array in contents.items()
        }
        args = [
            (addresses[arg] + launch.offsets.get(number, 0)).to_bytes(8, "little")
            if isinstance(arg, Buffer)
            else arg
            for number, arg in enumerate(launch.values)
        ]
        module = session.load(code_object)
        warnings: list[Fault] = []
        allow = {*self.options.allow, *launch.allow}
        options = replace(self.options, allow=allow, on_warning=warnings.append)
        try:
            steps = session.launch(module, launch.kernel, launch.geometry, args, options)
        except Fault as fault:
            return Outcome(contents, fault, warnings=warnings)
        return Outcome(contents, instructions=steps, warnings=warnings)
