"""The emulator as a device."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rocforge.devices.interface import Outcome
from rocforge.emulator.options import Options
from rocforge.emulator.session import Module, Session
from rocforge.emulator.tools import Tools
from rocforge.gpu.chips import require_emulated
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import Fault
from rocforge.gpu.launch import Array, Buffer, Launch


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
        module = session.load(code_object)
        contents: dict[Buffer, Array] = {}
        addresses: dict[Buffer, int] = {}
        for buffer in launch.buffers:
            contents[buffer], addresses[buffer] = _place(session, module, launch, buffer)
        values = [
            bytearray(_word(addresses[arg] + launch.offsets.get(number, 0)))
            if isinstance(arg, Buffer)
            else bytearray(arg)
            for number, arg in enumerate(launch.values)
        ]

        def add_addresses(sign: int) -> None:
            for each in launch.pointers:
                holder = each.holder
                data = (
                    _bytes(contents[holder]).data if isinstance(holder, Buffer) else values[holder]
                )
                value = int.from_bytes(data[each.at : each.at + 8], "little")
                data[each.at : each.at + 8] = _word(value + sign * addresses[each.target])

        add_addresses(1)
        args = [bytes(value) for value in values]
        warnings: list[Fault] = []
        allow = {*self.options.allow, *launch.allow}
        options = replace(self.options, allow=allow, on_warning=warnings.append)
        try:
            steps = session.launch(module, launch.kernel, launch.geometry, args, options)
        except Fault as fault:
            return Outcome(contents, fault, warnings=warnings)
        finally:
            add_addresses(-1)
        return Outcome(contents, instructions=steps, warnings=warnings)


def _place(session: Session, module: Module, launch: Launch, buffer: Buffer) -> tuple[Array, int]:
    """The device's copy of a buffer, and its address."""
    like = buffer.initial
    if buffer in launch.variables:
        place = module.code_object.variables()[buffer.name]
        copy = session.contents(module.address)[place].view(like.dtype).reshape(like.shape)
        copy[...] = like
        return copy, module.address + place.start
    copy = like.copy(order="C")
    return copy, session.map(buffer.name, _bytes(copy), straddle_4gib=buffer.straddle_4gib)


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _word(value: int) -> bytes:
    return (value % 2**64).to_bytes(8, "little")
