"""The chips that the emulator runs."""

from dataclasses import dataclass

from rocforge.core.errors import UsageError


@dataclass(frozen=True)
class Chip:
    lanes: int
    lds_bytes: int


GFX1250, GFX950 = "gfx1250", "gfx950"

CHIPS = {
    GFX1250: Chip(lanes=32, lds_bytes=320 * 1024),
    GFX950: Chip(lanes=64, lds_bytes=160 * 1024),
}


def require_emulated(chip: str) -> None:
    if chip not in CHIPS:
        raise UsageError(
            f"the kernel is for {chip}; the emulator runs only {' and '.join(CHIPS)}",
            f"compile it for one of those, or run it on a {chip}",
        )
