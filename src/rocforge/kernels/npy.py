"""Reads the arrays of a launch file from .npy files."""

import io
from pathlib import Path

import numpy as np

from rocforge.core.errors import UsageError
from rocforge.gpu.launch import Array
from rocforge.gpu.numbers import NARROW_FLOATS, DType

_MAX_HEADER_BYTES = 1 << 14
_E5M2 = b"{'descr': '<f1'"  # numpy writes this for float8_e5m2, and cannot read it


def read(path: Path, dtype: str | None = None) -> Array:
    """Maps the file, so that a header which claims more than it holds is refused at once.

    The format has no names for the narrow floats. `dtype` says which one raw bits are.
    """
    try:
        array = _map(path)
    except (ValueError, OverflowError) as error:
        is_pickled = "Python objects" in str(error)
        reason = "it holds pickled objects, which are never loaded" if is_pickled else error
        raise UsageError(
            f"cannot read {path} as an array: {reason}", "save an array of numbers with numpy.save"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if dtype is None:
        # No other number of two bytes is saved without a name.
        return array.view(NARROW_FLOATS["bfloat16"]) if array.dtype == "V2" else array
    wanted = NARROW_FLOATS[dtype]
    is_bits = is_raw(array.dtype) or (array.dtype.kind in "iu" and array.dtype.isnative)
    if array.dtype != wanted and not (is_bits and array.itemsize == wanted.itemsize):
        raise UsageError(
            f"{path} holds {array.dtype}, not {dtype}",
            f"save it as ml_dtypes.{dtype}, or its bits as uint{8 * wanted.itemsize}",
        )
    return array.view(wanted)


def is_raw(dtype: DType) -> bool:
    """Whether it is bytes that have no meaning."""
    return dtype.type is np.void and not dtype.names


def _map(path: Path) -> Array:
    with path.open("rb") as file:
        head = file.read(_MAX_HEADER_BYTES)
    if not head[10:].startswith(_E5M2):
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))  # type: ignore[no-untyped-call, unused-ignore]
    header = io.BytesIO(head.replace(b"<f1", b"|u1", 1))
    header.seek(np.lib.format.MAGIC_LEN)
    shape, is_fortran, _ = np.lib.format.read_array_header_1_0(header)  # type: ignore[no-untyped-call, unused-ignore]
    bits = np.memmap(path, np.uint8, "r", header.tell(), shape, "F" if is_fortran else "C")
    return np.asarray(bits).view(NARROW_FLOATS["float8_e5m2"])
