"""A pinned, patched LLVM/MLIR for AMD GPUs, and the kernels that prove it."""

import importlib
from typing import TYPE_CHECKING

from rocforge.core.version import __version__

if TYPE_CHECKING:
    from rocforge.core.errors import RocforgeError
    from rocforge.gpu.faults import Fault, KernelWarning
    from rocforge.gpu.launch import Buffer
    from rocforge.workflows.launch import launch

__all__ = ["Buffer", "Fault", "KernelWarning", "RocforgeError", "__version__", "launch"]

_HOMES = {
    "Buffer": "gpu.launch",
    "Fault": "gpu.faults",
    "KernelWarning": "gpu.faults",
    "RocforgeError": "core.errors",
    "launch": "workflows.launch",
}


def __getattr__(name: str) -> object:
    """Imports an export on first use: numpy alone would double the time of a quick command."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rocforge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rocforge.{_HOMES[name]}"), name)
