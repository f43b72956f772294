"""WMMA: D = A * B + C on 16x16 tiles that are spread over a wave's 32 lanes.

Lane L holds row L % 16 of A and column L % 16 of B. The two halves of the wave share out K, in the
same way for both, so the order within it does not matter. Element v of C and D is in row
8 * (L / 16) + v and column L % 16.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import limits
from rocforge.emulator.isa.operands import Read, vector_reader, vector_writer
from rocforge.emulator.isa.syntax import find_vgprs, number_list
from rocforge.emulator.isa.table import Execute, parse_signature
from rocforge.emulator.wave import Lanes, Wave

REUSE_HINTS = ("matrix_a_reuse", "matrix_b_reuse")


def multiply_tiles(a: Lanes, b: Lanes) -> Lanes:
    """A * B in f64, laid out as D is."""
    a, b = (tile.astype(np.float64).reshape(-1, 16) for tile in (a, b))
    product: Lanes = (a.T @ b).reshape(2, 8, 16).swapaxes(0, 1).reshape(8, 32)
    return product


def addend_reader(instruction: Instruction, t: str) -> Read:
    """Reads C, which may be a constant. `neg_hi` makes it absolute, and `neg_lo` negates it."""
    text = instruction.operands[3]
    read = vector_reader(text, f"{t}x8" if find_vgprs(text) else t)
    is_negated, is_absolute = (number_list(instruction, name)[2] for name in ("neg_lo", "neg_hi"))

    def read_with_signs(wave: Wave) -> Lanes:
        c = np.abs(read(wave)) if is_absolute else read(wave)
        return -c if is_negated else c

    return read_with_signs


@dataclass(frozen=True)
class Wmma:
    """The signature names the elements of D, A, B and C. `neg_lo` negates A or B as a whole."""

    signature: str
    depth: int
    modifiers: Collection[str] = (*REUSE_HINTS, "neg_lo", "neg_hi")

    def decode(self, instruction: Instruction) -> Execute:
        (d, *_), (a, b, c) = parse_signature(self.signature)
        negates_a, negates_b = number_list(instruction, "neg_lo")[:2]
        read_a, read_b = self._factor_readers(instruction, a, b)
        read_c = addend_reader(instruction, c)
        write = vector_writer(instruction.operands[0], f"{d}x8")
        combine = np.subtract if negates_a != negates_b else np.add
        return lambda wave: write(
            wave, combine(read_c(wave), multiply_tiles(read_a(wave), read_b(wave)))
        )

    def _factor_readers(self, instruction: Instruction, *types: str) -> list[Read]:
        pairs = zip(instruction.operands[1:3], types, strict=True)
        return [vector_reader(text, f"{t}x{self.depth // 2}") for text, t in pairs]


class IntegerWmma(Wmma):
    """Here `neg_lo` says which of A and B are signed."""

    def decode(self, instruction: Instruction) -> Execute:
        types = ["i8" if flag else "u8" for flag in number_list(instruction, "neg_lo")[:2]]
        read_a, read_b = self._factor_readers(instruction, *types)
        read_c = addend_reader(instruction, "i32")
        write = vector_writer(instruction.operands[0], "i32x8")
        clamps = "clamp" in instruction.modifiers

        def execute(wave: Wave) -> None:
            exact = multiply_tiles(read_a(wave), read_b(wave)).astype(np.int64) + read_c(wave)
            write(wave, exact.clip(*limits("i32")) if clamps else exact)

        return execute


TABLE = {
    "v_wmma_f32_16x16x4_f32": Wmma("f32 <- f32 f32 f32", 4),
    **{
        f"v_wmma_{d}_16x16x32_{t}": Wmma(f"{d} <- {t} {t} {d}", 32)
        for t in ("f16", "bf16")
        for d in ("f32", t)
    },
    "v_wmma_bf16f32_16x16x32_bf16": Wmma("bf16 <- bf16 bf16 f32", 32),
    **{
        f"v_wmma_{d}_16x16x{depth}_{a}_{b}": Wmma(f"{d} <- {a} {b} {d}", depth)
        for d in ("f32", "f16")
        for depth in (64, 128)
        for a in ("fp8", "bf8")
        for b in ("fp8", "bf8")
    },
    "v_wmma_i32_16x16x64_iu8": IntegerWmma(
        "i32 <- i8 i8 i32", 64, (*REUSE_HINTS, "neg_lo", "clamp")
    ),
}
