"""Finds the types of a kernel's parameters, where its code object records them.

OpenCL writes them into the metadata, and HIP's C++ into the kernel's mangled name. MLIR, Triton
and `extern "C"` kernels have neither.
"""

import ctypes
import re

import numpy as np

from rocforge.gpu.code_object import Kernel
from rocforge.gpu.numbers import NARROW_FLOATS, DType

_FLOATS: dict[str, DType] = {
    **dict.fromkeys(["half", "_Float16", "__half", "f16"], np.dtype("f2")),
    **dict.fromkeys(["float", "f32"], np.dtype("f4")),
    **dict.fromkeys(["double", "f64"], np.dtype("f8")),
    **dict.fromkeys(
        ["__bf16", "std::bfloat16_t", "__hip_bfloat16", "hip_bfloat16"], NARROW_FLOATS["bfloat16"]
    ),
}
_SIGNED = re.compile(r"(signed )?char|short|int|long( long)?|int\d+_t|i\d+")
_UNSIGNED = re.compile(r"(u|unsigned )(char|short|int|long( long)?)|uint\d+_t|u\d+|bool")
_VECTOR = re.compile(r"(u?(char|short|int|long)|half|float|double)\d+|HIP_vector_type<.*")


def type_names(kernel: Kernel) -> list[str]:
    """One for each explicit parameter. It is empty where nothing is recorded."""
    recorded = [p.type_name for p in kernel.parameters if not p.is_hidden]
    mangled = [] if any(recorded) else _parameters_of(_demangle(kernel.name))
    return mangled if len(mangled) == len(recorded) else recorded


def number_type(name: str, size: int) -> DType | None:
    """The type of a scalar parameter. None if its name does not tell, as that of a typedef."""
    if name in _FLOATS:
        return _FLOATS[name]
    if size in (1, 2, 4, 8) and (_SIGNED.fullmatch(name) or _UNSIGNED.fullmatch(name)):
        return np.dtype(f"{'i' if _SIGNED.fullmatch(name) else 'u'}{size}")
    return None


def is_vector(name: str) -> bool:
    return bool(_VECTOR.fullmatch(name))


def _demangle(name: str) -> str:
    """Through the C++ runtime, which numpy needs too. Empty if it cannot read the name."""
    if not name.startswith("_Z"):
        return ""
    runtime = ctypes.CDLL("libstdc++.so.6")
    demangle = runtime["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    # Before GCC 13, it does not know these two types, but reads any vendor's own.
    name = name.replace("DF16_", "u8_Float16").replace("DF16b", "u6__bf16")
    if not (address := demangle(name.encode(), None, None, None)):
        return ""
    text = ctypes.string_at(address).decode(errors="replace")
    runtime.free(ctypes.c_void_p(address))
    return text


def _parameters_of(signature: str) -> list[str]:
    """Splits what the last pair of parentheses holds at its outermost commas."""
    parameters: list[str] = []
    depth = start = 0
    for position, character in enumerate(signature):
        if character == "(" and depth == 0:
            parameters, start = [], position + 1
        elif character in ",)" and depth == 1:
            parameters.append(signature[start:position].strip())
            start = position + 1
        depth += (character in "(<") - (character in ")>")
    return parameters
