"""Descriptors: making them, moving their address, and starting transfers."""

from collections.abc import Sequence
from typing import Any

from rocforge.tdm.bindings import mlir
from rocforge.tdm.values import Integer, Value, i32, index, mixed_indices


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
    """Both dwords, an unsigned number of bytes further on. The carry spares the type bits."""
    lo, hi = mlir.ops.add_addr_with_carry(
        *_two_dwords(), i32(base_addr_lo), i32(base_addr_hi), i32(delta_i32)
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
    """Points `desc` an unsigned number of bytes past the base. Its extents do not shrink."""
    return mlir.ops.update_addr64(
        _descriptor(), desc, i32(base_addr_lo), i32(base_addr_hi), i32(delta_i32)
    )


# The dialect has one type of descriptor, and each update passes the row indices through.
update_tensor_gather_descriptor_addr_lo = update_tensor_descriptor_2d_addr_lo
update_tensor_gather_descriptor_addr_lo_hi = update_tensor_descriptor_2d_addr_lo_hi
update_tensor_gather_descriptor_addr64 = update_tensor_descriptor_2d_addr64


def _descriptor() -> Any:
    return mlir.ops.descriptor_type()


def _two_dwords() -> list[Any]:
    return [mlir.ir.IntegerType.get_signless(32)] * 2
