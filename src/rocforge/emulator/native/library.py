"""The compiled core, loaded into this process."""

import ctypes
import functools
import itertools
from pathlib import Path
from typing import NamedTuple

from rocforge.core.errors import BuildError

_POINTER = ctypes.c_void_p
# The result, and then the arguments.
_SIGNATURES = {
    "list_primitives": (_POINTER,),
    "begin_launch": (_POINTER, _POINTER),
    "end_launch": (None, _POINTER, ctypes.c_bool),
    "begin_worker": (_POINTER, _POINTER),
    "end_worker": (ctypes.c_uint64, _POINTER),
    "run_worker": (ctypes.c_int, _POINTER),
    "get_report": (_POINTER, _POINTER, ctypes.c_uint32),
    "mute": (None, _POINTER, _POINTER),
    "view_wave": (None, _POINTER, _POINTER),
}


class Primitive(NamedTuple):
    """Its place in the core's table, and its functions for a row of lanes and for one value."""

    number: int
    vector: int
    scalar: int | None


class _Row(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("vector", _POINTER),
        ("scalar", _POINTER),
        ("rule", ctypes.c_uint64),
    )


class Core:
    def __init__(self, path: Path) -> None:
        try:
            # The core links to nothing, and finds the C library's functions in this process.
            ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
            self.call = ctypes.CDLL(str(path))
        except OSError as error:
            hint = "the store must be on a file system that allows programs to run"
            raise BuildError(f"cannot load the emulator's core: {error}", hint) from None
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(self.call, name)
            function.restype, function.argtypes = result, arguments
        table = ctypes.cast(self.call.list_primitives(), ctypes.POINTER(_Row))
        rows = itertools.takewhile(lambda row: row.name, map(table.__getitem__, itertools.count()))
        self.primitives = {
            row.name.decode(): Primitive(number, row.vector, row.scalar)
            for number, row in enumerate(rows)
        }


@functools.cache
def load(path: Path) -> Core:
    return Core(path)
