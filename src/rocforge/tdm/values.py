"""Turns Python's integers into MLIR's values."""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

from rocforge.core.errors import UsageError
from rocforge.tdm.bindings import mlir

if TYPE_CHECKING:
    from mlir.ir import Value as Value  # type: ignore[import-not-found, unused-ignore]
else:
    Value = Any

Integer: TypeAlias = "Value | int"


def index(value: Integer) -> Value:
    """A constant, or a cast of a value of another integer type."""
    return _convert(value, mlir.ir.IndexType.get(), bits=64)


def i32(value: Integer) -> Value:
    """A constant, which may be written as signed or as unsigned, or the low half of an index."""
    return _convert(value, mlir.ir.IntegerType.get_signless(32), bits=32)


def mixed_indices(values: Sequence[Integer]) -> tuple[list[Value], list[int]]:
    """The operands and the attribute in which MLIR keeps a list that is partly constant."""
    dynamic = mlir.ir.ShapedType.get_dynamic_size()
    operands = [index(value) for value in values if not isinstance(value, SupportsIndex)]
    return operands, [
        operator.index(v) if isinstance(v, SupportsIndex) else dynamic for v in values
    ]


def _convert(value: Integer, wanted: Any, bits: int) -> Value:
    if isinstance(value, SupportsIndex):
        number, half = operator.index(value), 2 ** (bits - 1)
        if not -half <= number < 2 * half:
            raise UsageError(f"{number} does not fit in {bits} bits")
        return mlir.arith.constant(wanted, (number + half) % (2 * half) - half)
    if value.type == wanted:
        return value
    if mlir.ir.IndexType.get() not in (value.type, wanted):
        raise UsageError(f"expected {wanted} or index, but got {value.type}")
    return mlir.arith.index_cast(wanted, value)
