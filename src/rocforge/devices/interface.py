"""What every device offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from rocforge.emulator.faults import Fault
from rocforge.kernels.launch import Array, Buffer, Launch


@dataclass(frozen=True)
class Outcome:
    """What each buffer held when the launch ended, and the fault that ended it, if one did."""

    contents: Mapping[Buffer, Array]
    fault: Fault | None = None


class Device(Protocol):
    name: str
    emulated: bool

    def why_not(self, launch: Launch) -> str | None:
        """The reason to skip a launch on this device, if there is one."""

    def run(self, code_object: bytes, launch: Launch) -> Outcome:
        """Run to the end or to a fault. The launch's own arrays stay as they are."""
