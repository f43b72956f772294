"""The drop-in HIP library, and what its GPU says of itself."""

from __future__ import annotations

import ctypes
import json
from pathlib import Path
from typing import Any

from . import FOLDER

DEVICE: dict[str, Any] = json.loads(Path(FOLDER, "setup.json").read_bytes())

_library = ctypes.CDLL(DEVICE["library"])
_library.hipGetErrorString.restype = ctypes.c_char_p


def call(name: str, *arguments: object) -> None:
    words = [ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments]
    if code := getattr(_library, name)(*words):
        raise RuntimeError(f"HIP error: {_library.hipGetErrorString(code).decode()}")


def ask(name: str, *arguments: object, kind: Any = ctypes.c_uint64) -> Any:
    """Calls a function whose first parameter takes its result."""
    result = kind()
    call(name, ctypes.byref(result), *arguments)
    return result.value
