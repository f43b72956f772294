"""The chips that the emulator runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chip:
    lanes: int
    lds_bytes: int


GFX1250, GFX950 = "gfx1250", "gfx950"

CHIPS = {
    GFX1250: Chip(lanes=32, lds_bytes=320 * 1024),
    GFX950: Chip(lanes=64, lds_bytes=160 * 1024),
}
