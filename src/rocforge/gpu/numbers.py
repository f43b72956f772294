"""The types of number that kernels use, among them the narrow floats that numpy lacks."""

import math
from typing import Any

import ml_dtypes
import numpy as np

DType = np.dtype[Any]

NARROW_FLOATS: dict[str, DType] = {
    name: np.dtype(getattr(ml_dtypes, name))
    for name in ml_dtypes.__all__
    if name.startswith(("bfloat", "float"))
}


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype.name in NARROW_FLOATS


def typed(value: int | float, dtype: DType) -> np.generic:
    """Converts a number. A float may be rounded; any other change raises `OverflowError`."""
    if is_float(dtype):
        with np.errstate(all="ignore"):
            converted: np.generic = dtype.type(float(value))
        is_kept = math.isfinite(converted) or not math.isfinite(value)
    else:
        limits = np.iinfo(dtype)
        is_kept = limits.min <= value <= limits.max and value == int(value)
        converted = dtype.type(value if is_kept else 0)
    if not is_kept:
        raise OverflowError(f"{dtype} cannot hold {value}")
    return converted
