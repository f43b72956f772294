"""Passes arrays and numbers as MLIR's default calling convention wants them."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from rocforge.core.errors import UsageError
from rocforge.gpu.launch import Array, Buffer
from rocforge.tdm.bindings import mlir

Argument = Array | Buffer | np.generic | int | float


def flatten(kernel: str, types: Sequence[Any], args: Sequence[Argument]) -> list[Argument]:
    """The arguments for `rocforge.launch`, among which each array is twice."""
    if len(args) != len(types):
        raise UsageError(f"{kernel} takes {len(types)} arguments, but was given {len(args)}")
    flat: list[Argument] = []
    for number, (wanted, arg) in enumerate(zip(types, args, strict=True)):
        what = f"argument {number} of {kernel}"
        if isinstance(wanted, mlir.ir.MemRefType):
            flat += _memref(what, wanted, arg)
        else:
            flat.append(_scalar(what, wanted, arg))
    return flat


def _scalar(what: str, wanted: Any, arg: Argument) -> Argument:
    is_float = isinstance(wanted, mlir.ir.FloatType)
    if is_float and isinstance(arg, int | float | np.integer | np.floating):
        return float(arg)
    if not is_float and isinstance(arg, int | np.integer):
        return int(arg)
    raise UsageError(f"{what} is {wanted}, but was given {type(arg).__name__}")


def _memref(what: str, wanted: Any, arg: Argument) -> list[Argument]:
    """Two pointers, the offset, the sizes and the strides, for a copy in row-major order."""
    array = arg.initial if isinstance(arg, Buffer) else arg
    if not isinstance(array, np.ndarray):
        raise UsageError(f"{what} is {wanted}, but was given {type(arg).__name__}")
    strides = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
    numbers = [0, *array.shape, *strides]
    static_strides, static_offset = wanted.get_strides_and_offset()
    static = [static_offset, *wanted.shape, *static_strides]
    dynamic = mlir.ir.ShapedType.get_dynamic_size()
    fits = len(static) == len(numbers) and all(
        fixed in (dynamic, number) for fixed, number in zip(static, numbers, strict=True)
    )
    if not (fits and _holds(array, str(wanted.element_type))):
        raise UsageError(f"{what} is {wanted}, but was given {array.dtype} {array.shape}")
    return [arg, arg, *map(np.int64, numbers)]


def _holds(array: Array, element: str) -> bool:
    """A type that numpy lacks, such as bf16, may be given as any of its size."""
    plain = re.fullmatch(r"[su]?(i|f)(8|16|32|64)", "i64" if element == "index" else element)
    if not plain:
        return array.itemsize == (2 if element == "bf16" else 1)
    kinds = "f" if plain[1] == "f" else "iu"
    return array.dtype.kind in kinds and array.itemsize * 8 == int(plain[2])
