"""What every device offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from rocforge.core.errors import UsageError
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import Fault
from rocforge.gpu.launch import Array, Buffer, Launch


class UnusableDeviceError(UsageError):
    """A device is there, but can run nothing. This ends the whole run."""


class Skipped(UsageError):
    """This device cannot give this launch a fair run."""


@dataclass(frozen=True)
class Outcome:
    """What each buffer held when the launch ended, and the fault that ended it, if one did."""

    contents: Mapping[Buffer, Array] = field(default_factory=dict)
    fault: Fault | None = None
    instructions: int | None = None  # wave-instructions, where the device counts them
    warnings: Sequence[Fault] = ()


class Device(Protocol):
    name: str
    emulated: bool

    def run(self, code_object: CodeObject, launch: Launch) -> Outcome:
        """Run to the end or to a fault. The launch's own arrays stay as they are.

        Raises `Skipped`, or `BuildError` if the launch hangs or the device reports an error.
        """
