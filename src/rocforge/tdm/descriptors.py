"""Descriptors: making them, moving their address, and starting transfers."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from rocforge.core.errors import UsageError
from rocforge.tdm.bindings import mlir
from rocforge.tdm.values import Integer, Value, i32, index, mixed_indices

# The bits of the high dword that lie below the descriptor's type.
_BELOW_TYPE = 2**30 - 1


def make_descriptor(tensor: Value, offsets: Sequence[Integer], tile: Value) -> Value:
    """Pairs the part of `tensor` that starts at `offsets` with `tile`, which is in LDS."""
    return mlir.ops.make_descriptor(_descriptor(), tensor, *mixed_indices(offsets), tile)


def make_gather_descriptor(tensor: Value, rows: Value, column: Integer, tile: Value) -> Value:
    """Row j of `tile` stands for row `rows[j]` of `tensor`. `rows` is a vector of i16 or i32."""
    return mlir.ops.make_gather_descriptor(_descriptor(), tensor, rows, tile, column=index(column))


def load(desc: Value, cache_policy: int = 0) -> None:
    """Starts the copy to LDS, once for each wave."""
    mlir.ops.load(desc, cache_policy=cache_policy or None)


def store(desc: Value, cache_policy: int = 0) -> None:
    """Starts the copy from LDS, once for each wave."""
    mlir.ops.store(desc, cache_policy=cache_policy or None)


def wait(count: int = 0) -> None:
    """Waits until at most `count` of this wave's transfers remain."""
    mlir.ops.wait(count)


def get_addr(desc: Value) -> tuple[Value, Value]:
    """The low and the high dword of the global address. The high one holds the type bits too."""
    lo, hi = mlir.ops.get_addr(*_two_dwords(), desc)
    return lo, hi


def add_addr_with_carry(
    base_addr_lo: Integer, base_addr_hi: Integer, delta_i32: Integer
) -> tuple[Value, Value]:
    """Both dwords, a number of bytes further on. The carry spares the type bits.

    An i32 or a Python `int` is an unsigned 32-bit number. An index is signed, and counts in full.
    """
    lo, hi = mlir.ops.add_addr_with_carry(
        *_two_dwords(), *_summands(base_addr_lo, base_addr_hi, delta_i32)
    )
    return lo, hi


def update_tensor_descriptor_2d_addr_lo(desc: Value, new_addr_lo: Integer) -> Value:
    """Replaces the low dword alone, which is wrong for a tensor that straddles a 4 GiB boundary."""
    return mlir.ops.update_addr_lo(_descriptor(), desc, i32(new_addr_lo))


def update_tensor_descriptor_2d_addr_lo_hi(
    desc: Value, new_addr_lo: Integer, new_addr_hi: Integer
) -> Value:
    """Replaces both dwords as given, so `new_addr_hi` must hold the type bits."""
    return mlir.ops.update_addr_lo_hi(_descriptor(), desc, i32(new_addr_lo), i32(new_addr_hi))


def update_tensor_descriptor_2d_addr64(
    desc: Value, base_addr_lo: Integer, base_addr_hi: Integer, delta_i32: Integer
) -> Value:
    """Points `desc` where `add_addr_with_carry` leads. Its extents do not shrink."""
    return mlir.ops.update_addr64(
        _descriptor(), desc, *_summands(base_addr_lo, base_addr_hi, delta_i32)
    )


# The dialect has one type of descriptor, and each update passes the row indices through.
update_tensor_gather_descriptor_addr_lo = update_tensor_descriptor_2d_addr_lo
update_tensor_gather_descriptor_addr_lo_hi = update_tensor_descriptor_2d_addr_lo_hi
update_tensor_gather_descriptor_addr64 = update_tensor_descriptor_2d_addr64


def _summands(lo: Integer, hi: Integer, delta: Integer) -> tuple[Value, Value, Value]:
    """The three dwords of a sum with carry. The high half of an index goes straight into `hi`."""
    arith, hi = mlir.arith, i32(hi)
    if isinstance(delta, SupportsIndex):
        if int(delta) < 0:
            raise UsageError(
                f"a constant delta is unsigned, so {delta} would move forwards by almost 4 GiB: "
                f"to move backwards, pass tdm.index({delta})"
            )
    elif delta.type == mlir.ir.IndexType.get():
        moved = arith.addi(hi, i32(arith.shrsi(delta, index(32))))
        hi = arith.ori(arith.andi(moved, i32(_BELOW_TYPE)), arith.andi(hi, i32(~_BELOW_TYPE)))
    return i32(lo), hi, i32(delta)


def _descriptor() -> Any:
    return mlir.ops.descriptor_type()


def _two_dwords() -> list[Any]:
    return [mlir.ir.IntegerType.get_signless(32)] * 2
