"""The description of one transfer of the Tensor Data Mover."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Padding:
    """A gap of `amount` bytes follows every `interval` bytes of data."""

    interval: int
    amount: int


@dataclass(frozen=True)
class Iteration:
    """The increments count elements."""

    passes: int
    global_increment: int
    lds_increment: int


@dataclass(frozen=True)
class Descriptor:
    """Shapes are outermost first, as in numpy. Strides count elements."""

    global_address: int
    lds_address: int
    element_bytes: int
    tile: tuple[int, ...]
    remaining: tuple[int, ...]
    strides: tuple[int, ...]
    padding: Padding | None = None
    iteration: Iteration | None = None
    rows: tuple[int, ...] | None = None  # of a gather or a scatter
    barrier: int | None = None
    workgroup_mask: int = 0

    def __str__(self) -> str:
        parts = [
            f"tile {self.tile} of {self.element_bytes}-byte elements",
            f"{self.remaining} remaining, strides {self.strides}",
            f"global {self.global_address:#x}, LDS {self.lds_address:#x}",
        ]
        if self.padding:
            parts.append(f"{self.padding.amount} bytes of padding every {self.padding.interval}")
        if each := self.iteration:
            parts.append(
                f"{each.passes} passes that advance {each.global_increment} elements in global "
                f"memory and {each.lds_increment} in LDS"
            )
        if self.rows is not None:
            parts.append(f"rows {list(self.rows)}")
            if list(self.rows) != sorted(self.rows) and max(self.rows) >= self.remaining[0]:
                parts.append("unsorted, so hardware need not skip those out of range")
        if self.barrier is not None:
            parts.append(f"barrier at LDS {self.barrier:#x}")
        if self.workgroup_mask:
            parts.append(f"multicast to {self.workgroup_mask:#06x}")
        return ", ".join(parts)
