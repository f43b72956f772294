"""The suffixes of loads and stores, which say how bytes in memory map to registers."""

from dataclasses import dataclass

from rocforge.emulator.native.interface import Access


@dataclass(frozen=True)
class Format:
    """`size` bytes, in whole registers or in the low (0) or high (1) `half` of one."""

    size: int
    is_signed: bool = False
    half: int | None = None

    @property
    def count(self) -> int:
        return (self.size + 3) // 4

    def describe(self, access: Access, keeps_other_half: bool = True) -> None:
        access.size, access.is_signed = self.size, self.is_signed
        access.shift = 16 * (self.half or 0)
        access.field = 0xFFFFFFFF if self.half is None else 0xFFFF << access.shift
        access.keep = (0xFFFFFFFF ^ access.field) * keeps_other_half


DWORDS = {f"b{8 * size}": Format(size) for size in (4, 8, 12, 16)}
WIDENING = {"u8": Format(1), "i8": Format(1, True), "u16": Format(2), "i16": Format(2, True)}

LOADS = {
    **WIDENING,
    **DWORDS,
    **{
        f"{prefix}_{name}": Format(size, name == "i8", half)
        for half, prefix in enumerate(("d16", "d16_hi"))
        for name, size in {"u8": 1, "i8": 1, "b16": 2}.items()
    },
}
STORES = {
    "b8": Format(1),
    "b16": Format(2),
    **DWORDS,
    "d16_hi_b8": Format(1, half=1),
    "d16_hi_b16": Format(2, half=1),
}
