"""Passes arrays and numbers as MLIR's default calling convention wants them."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from rocforge.core.errors import UsageError
from rocforge.gpu import numbers
from rocforge.gpu.launch import Array, Buffer
from rocforge.kernels.placing import Strided
from rocforge.tdm.bindings import mlir

Argument = Array | Buffer | np.generic | int | float


def flatten(kernel: str, types: Sequence[Any], args: Sequence[Argument]) -> list[Argument]:
    """The arguments for `rocforge.launch`, among which each array is twice."""
    if len(args) != len(types):
        raise UsageError(f"{kernel} takes {len(types)} arguments, but was given {len(args)}")
    buffers = {
        number: Buffer(f"argument {number}", arg) if isinstance(arg, np.ndarray) else arg
        for number, arg in enumerate(args)
        if isinstance(arg, np.ndarray | Buffer)
    }
    flat: list[Argument] = []
    for number, (wanted, arg) in enumerate(zip(types, args, strict=True)):
        what = f"argument {number} of {kernel}"
        if isinstance(wanted, mlir.ir.MemRefType) != (number in buffers):
            raise UsageError(f"{what} is {wanted}, but was given {type(arg).__name__}")
        if number in buffers:
            others = [buffer.initial for other, buffer in buffers.items() if other != number]
            flat += _memref(what, wanted, buffers[number], others)
        else:
            flat.append(_scalar(what, str(wanted), arg))
    return flat


def _scalar(what: str, wanted: str, arg: Any) -> Argument:
    is_whole = isinstance(arg, int | np.integer)
    is_real = isinstance(arg, float) or (
        isinstance(arg, np.generic) and numbers.is_float(arg.dtype)
    )
    if (dtype := _float_type(wanted)) is not None and (is_whole or is_real):
        try:
            return numbers.typed(float(arg), dtype)
        except OverflowError:
            raise UsageError(f"{what} is {wanted}, and cannot hold {arg}") from None
    integer = re.fullmatch(r"([su]?)i(\d+)", "i64" if wanted == "index" else wanted)
    if not (integer and is_whole):
        raise UsageError(f"{what} is {wanted}, but was given {type(arg).__name__}")
    sign, half = integer[1], 1 << int(integer[2]) - 1
    if not (0 if sign == "u" else -half) <= int(arg) < (half if sign == "s" else 2 * half):
        raise UsageError(f"{what} is {wanted}, and cannot hold {arg}")
    return int(arg)


def _memref(what: str, wanted: Any, buffer: Buffer, others: Sequence[Array]) -> list[Argument]:
    """Two pointers, the offset, the sizes and the strides.

    A view keeps its own strides if it overlaps another argument, or if only they fit the type.
    Otherwise it is copied in row-major order.
    """
    array = buffer.initial
    if array.ndim != wanted.rank or not _holds(array, str(wanted.element_type)):
        raise UsageError(f"{what} is {wanted}, but was given {array.dtype} {array.shape}")
    packed = [0, *array.shape, *(math.prod(array.shape[n + 1 :]) for n in range(array.ndim))]
    own = [0, *array.shape, *(stride // array.itemsize for stride in array.strides)]
    is_view = not array.flags.c_contiguous
    is_shared = is_view and any(np.shares_memory(array, other) for other in others)
    if not is_shared and _fits(wanted, packed):
        buffer = dataclasses.replace(buffer, initial=array.copy()) if is_view else buffer
        return [buffer, buffer, *map(np.int64, packed)]
    has_plain_strides = all(s >= 0 and s % array.itemsize == 0 for s in array.strides)
    if is_view and has_plain_strides and _fits(wanted, own):
        view = Strided(**vars(buffer))
        return [view, view, *map(np.int64, own)]
    if is_shared:
        raise UsageError(
            f"{what} overlaps another argument, and has strides that {wanted} cannot take",
            "give the memref dynamic strides, as in strided<[?, ?]>, or pass a copy",
        )
    raise UsageError(f"{what} is {wanted}, but was given {array.dtype} {array.shape}")


def _fits(wanted: Any, layout: Sequence[int]) -> bool:
    """Whether an offset, sizes and strides agree with all that the memref's type fixes."""
    strides, offset = wanted.get_strides_and_offset()
    dynamic = mlir.ir.ShapedType.get_dynamic_size()
    pairs = zip([offset, *wanted.shape, *strides], layout, strict=True)
    return all(fixed in (dynamic, given) for fixed, given in pairs)


def _holds(array: Array, element: str) -> bool:
    """A type that numpy lacks, such as bf16, may also be given as its bits."""
    if integer := re.fullmatch(r"[su]?i(8|16|32|64)", "i64" if element == "index" else element):
        return array.dtype.kind in "iu" and array.itemsize * 8 == int(integer[1])
    dtype = _float_type(element)
    if numbers.is_float(array.dtype) or element in ("f16", "f32", "f64"):
        return dtype is not None and array.dtype == dtype
    return array.itemsize == (1 if dtype is None else dtype.itemsize)


def _float_type(name: str) -> numbers.DType | None:
    """numpy's type for one of MLIR's, such as float8_e4m3fn for f8E4M3FN."""
    if name in ("f16", "f32", "f64"):
        return np.dtype(f"float{name[1:]}")
    spelled = "bfloat16" if name == "bf16" else re.sub(r"^f(\d)", r"float\1_", name).lower()
    return numbers.NARROW_FLOATS.get(spelled)
