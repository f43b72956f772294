"""What a command that compiles or runs kernels needs of its container."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rocforge.devices.topology import Gpu


@dataclass(frozen=True)
class Needs:
    gpus: Sequence["Gpu"] = ()
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()  # files, or folders that exist
    launch_seconds: float = 0  # how long all its launches may take
    compiles: bool = True  # if not, a disassembler is all the toolchain that it needs
    uses_hip: bool = False
