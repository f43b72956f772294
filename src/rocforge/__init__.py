"""A pinned, patched LLVM/MLIR for AMD GPUs, and the kernels that prove it."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rocforge.api import launch
    from rocforge.emulator.faults import Fault
    from rocforge.errors import RocforgeError
    from rocforge.kernels.launch import Buffer

__version__ = "0.1.0"
__all__ = ["Buffer", "Fault", "RocforgeError", "launch"]

_HOMES = {
    "Buffer": "kernels.launch",
    "Fault": "emulator.faults",
    "RocforgeError": "errors",
    "launch": "api",
}


def __getattr__(name: str) -> object:
    """Imports on first use: numpy alone would double the time of a quick command."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rocforge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rocforge.{_HOMES[name]}"), name)
