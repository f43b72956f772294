"""What the emulator needs from a toolchain. It loads no numpy, so `emulate` starts quickly."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tools:
    """The llvm-objdump that decodes machine code, and the compiled core that runs it."""

    objdump: Path
    core: Path
