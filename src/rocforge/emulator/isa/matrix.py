"""WMMA: D = A * B + C on tiles that are spread over a wave's 32 lanes.

The core multiplies A and B. Element v of C and D is in row 8 * (L / 16) + v and column L % 16.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import (
    KEEPS_DENORMALS,
    SATURATES_OVERFLOW,
    bits_of,
    data_type,
    limits,
)
from rocforge.emulator.isa.emitter import Emitter, MatrixUse
from rocforge.emulator.isa.operands import read, vgprs, write_words
from rocforge.emulator.isa.rounding import MINIFLOATS, f32_bits
from rocforge.emulator.isa.syntax import find_vgprs, is_inline_float, number_list
from rocforge.emulator.isa.table import parse_signature
from rocforge.emulator.isa.values import Value, constant, register, sign_extend
from rocforge.emulator.native.interface import Code, Factor, Layout, Matrix
from rocforge.gpu.faults import Fault, FaultKind

REUSE_HINTS = ("matrix_a_reuse", "matrix_b_reuse")

_TABLES = {
    **{name: each.table for name, each in MINIFLOATS.items()},
    "u8": tuple(map(f32_bits, range(256))),
    "i8": tuple(f32_bits(sign_extend(code, 8)) for code in range(256)),
}


def factor(e: Emitter, slot: int, t: str, run: int) -> Factor:
    values = e.constants.table(_TABLES[t]) if t in _TABLES else 0
    return Factor(slot=slot, bits=bits_of(t), is_f16=t == "f16", values=values, run=run)


def multiply_and_add(
    instruction: Instruction, e: Emitter, tiles: Sequence[Matrix], addend: str, c: str, d: str
) -> None:
    product = []
    for tile in tiles:
        tile.result = e.reserve(True, Layout.TILE_ROWS)
        e.operate(Code.MATRIX, tile)
        product += [register(tile.result + v, "f32") for v in range(Layout.TILE_ROWS)]
    before = len(e.result.operations)
    _accumulate(instruction, e, product, addend, c, d)
    only_adds = len(e.finish().operations) - before == Layout.TILE_ROWS
    if only_adds and c == d == "f32" and (rows := find_vgprs(addend)):
        tiles[0].addend, tiles[0].sum = rows.start, vgprs(instruction.operands[0]).start


def begin(
    instruction: Instruction, e: Emitter, distance: int, factors: Iterable[str], addend: str
) -> None:
    """Notes how long the instruction goes on using its sources, and checks EXEC."""
    e.reads_every_lane = True
    used = frozenset(slot for text in factors for slot in find_vgprs(text) or ())
    e.result.reads |= used
    if distance:
        e.result.matrix = MatrixUse(distance, used, frozenset(find_vgprs(addend) or ()))
    message = f"{instruction.mnemonic} runs with inactive lanes, and writes them too"
    hint = "EXEC must be all ones: keep the branch that skips it, and use whole waves"
    e.notice(Fault(FaultKind.ERRATUM, message, hint), is_warning=True, when=e.exec != -1)
    if "iu8" not in instruction.mnemonic and any(
        any(number_list(instruction, name)[:2]) for name in ("neg_lo", "neg_hi")
    ):
        message = "a float WMMA cannot negate A or B, and those bits must be 0"
        e.notice(Fault(FaultKind.ERRATUM, message, "negate the matrix before the product"))


def _accumulate(
    instruction: Instruction, e: Emitter, product: Sequence[Value], addend: str, c: str, d: str
) -> None:
    """Adds C, which may be a constant. `neg_hi` makes it absolute, and `neg_lo` negates it."""
    if find_vgprs(addend):
        terms = read(e, addend, f"{c}x{len(product)}", keeps_denormals=True)
    elif c != "i32" and is_inline_float(addend):
        terms = [constant(float(addend), "f32")] * len(product)
    else:
        terms = [read(e, addend, c, keeps_denormals=True)] * len(product)
    is_negated, is_absolute = (
        [*number_list(instruction, name), 0][2] for name in ("neg_lo", "neg_hi")
    )
    terms = [abs(term) if is_absolute else term for term in terms]
    terms = [-term if is_negated else term for term in terms]
    pairs = zip(product, terms, strict=True)
    if d != "i32":
        sums = [a + b for a, b in pairs]
    elif "clamp" in instruction.modifiers or e.mode & SATURATES_OVERFLOW:
        sums = [(a.to("i32").to("i64") + b).clip(*limits("i32")) for a, b in pairs]
    else:
        sums = [a.to("i32") + b for a, b in pairs]
    words = data_type(f"{d}x{len(sums)}").encode(sums, e.mode | KEEPS_DENORMALS, True)
    write_words(e, instruction.operands[0], words, masked=False)


@dataclass(frozen=True)
class Wmma:
    """The signature names the elements of D, A, B and C. For `iu8`, `neg_lo` says which are signed.

    `distance` is how many VALU instructions must leave its registers alone. A sparse one has
    indices for A in place of C, and adds to D.
    """

    signature: str
    depth: int
    distance: int
    is_sparse: bool = False

    @property
    def modifiers(self) -> Collection[str]:
        extra = ["clamp"] if "iu8" in self.signature else ["neg_hi"]
        return (*REUSE_HINTS, "neg_lo", *extra, *["index_key"] * self.is_sparse)

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        (d,), (*types, c) = parse_signature(self.signature)
        if types[0] == "iu8":
            types = ["i8" if flag else "u8" for flag in number_list(instruction, "neg_lo")[:2]]
        result, a, b, last = instruction.operands
        addend = result if self.is_sparse else last
        begin(instruction, e, self.distance, [a, b, *[last] * self.is_sparse], addend)
        runs = [min(self.depth // 2, 8)] * 2
        if self.is_sparse:
            runs = [16 if bits_of(types[0]) == 8 else 8, 16]
        matrix = Matrix(
            depth=self.depth,
            a=factor(e, vgprs(a).start, types[0], runs[0]),
            b=factor(e, vgprs(b).start, types[1], runs[1]),
        )
        if self.is_sparse:
            matrix.indices = vgprs(last).start
            if instruction.number("index_key"):
                raise ValueError("the guide leaves index_key undefined")
        multiply_and_add(instruction, e, [matrix], addend, c, d)


_BYTE_FLOATS = [(a, b) for a in ("fp8", "bf8") for b in ("fp8", "bf8")]
# D, the factors and C, by the mnemonic's name for the first and the last.
_SIXTEEN_BITS = [
    *((d, f"{d} <- {t} {t} {d}", t) for t in ("f16", "bf16") for d in ("f32", t)),
    ("bf16f32", "bf16 <- bf16 bf16 f32", "bf16"),
]

TABLE = {
    "v_wmma_f32_16x16x4_f32": Wmma("f32 <- f32 f32 f32", 4, 0),
    **{f"v_wmma_{d}_16x16x32_{t}": Wmma(types, 32, 4) for d, types, t in _SIXTEEN_BITS},
    **{
        f"v_wmma_{d}_16x16x{depth}_{a}_{b}": Wmma(f"{d} <- {a} {b} {d}", depth, distance)
        for d in ("f32", "f16")
        for depth, distance in ((64, 1), (128, 3))
        for a, b in _BYTE_FLOATS
    },
    "v_wmma_i32_16x16x64_iu8": Wmma("i32 <- iu8 iu8 i32", 64, 8),
}
SPARSE = {
    **{f"v_swmmac_{d}_16x16x64_{t}": Wmma(types, 64, 2, True) for d, types, t in _SIXTEEN_BITS},
    **{
        f"v_swmmac_{d}_16x16x128_{a}_{b}": Wmma(f"{d} <- {a} {b} {d}", 128, 2, True)
        for d in ("f32", "f16")
        for a, b in _BYTE_FLOATS
    },
    "v_swmmac_i32_16x16x128_iu8": Wmma("i32 <- iu8 iu8 i32", 128, 4, True),
}
