"""Minifloats that share a scale: conversions of several at a time, and WMMA on blocks of them."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import matrix
from rocforge.emulator.isa.datatypes import bits_of, data_type
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.operands import gather, read, vgprs
from rocforge.emulator.isa.rounding import MINIFLOATS, POWERS_OF_TWO, stochastically
from rocforge.emulator.isa.syntax import find_vgprs
from rocforge.emulator.isa.table import Definition, Special
from rocforge.emulator.isa.values import Value, constant, join, table
from rocforge.emulator.isa.vector_bits import next_random
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.native.interface import Factor, Matrix
from rocforge.gpu.faults import unsupported

_DEPTH = 128
_COUNTS = {"fp8": 8, "bf8": 8, "fp4": 8, "fp6": 16, "bf6": 16}
_WIDE = ("f16", "bf16", "f32")

# The spellings of a matrix's modifiers. The listing leaves out the first of each.
_CHOICES = {
    "fmt": {"": "fp8", **{f"MATRIX_FMT_{t.upper()}": t for t in _COUNTS}},
    "scale_fmt": {"": "e8m0", "MATRIX_SCALE_FMT_E4M3": "fp8", "MATRIX_SCALE_FMT_E5M3": "e5m3"},
    "scale": {"": "first", "MATRIX_SCALE_ROW1": "second"},
}

# By `scale_sel`: the half of the wave that has the scales, and the byte for each half.
_NARROWEST_SCALES = [
    (half, *bytes_) for bytes_ in ((0, 1), (2, 3), (0, 2), (1, 3)) for half in (0, 1)
]
_BYTE_SCALES = [(half, byte, byte) for byte in (0, 2, 1, 3) for half in (0, 1)]
_BYTE_SCALES += [(0, 0, 1), (0, 0, 1), (1, 2, 3), (1, 2, 3)]


def _widen(narrow: str, wide: str) -> Special:
    count = _COUNTS[narrow]
    choices = _BYTE_SCALES if bits_of(narrow) == 8 else 2 * _NARROWEST_SCALES

    def translate(instruction: Instruction, e: Emitter) -> None:
        selector = instruction.number("scale_sel")
        if selector >= len(choices):
            raise unsupported(f"scale_sel:{selector} in {instruction.mnemonic}, which is reserved")
        half, *bytes_ = choices[selector]

        def convert(values: list[Value], scales: Value) -> list[Value]:
            chosen = gather(scales, table(16 * half + lane % 16 for lane in range(32)))
            chosen >>= table(8 * bytes_[lane // 16] for lane in range(32))
            scale = data_type("e8m0").decode([chosen], e.mode)
            return [value * scale for value in values]

        VectorOp(f"{wide}x{count} <- {narrow}x{count} u32", convert).translate(instruction, e)

    return Special(translate, ["scale_sel"])


def _narrow(narrow: str, wide: str) -> VectorOp:
    """Of the scale, which is an f32, only the exponent counts."""
    count = _COUNTS[narrow]
    return VectorOp(
        f"{narrow}x{count} <- {wide}x{count} scale32",
        lambda values, scale: [value / scale for value in values],
    )


def _narrow_stochastically(narrow: str, wide: str) -> VectorOp:
    """Each element gets the random number that follows the last one's."""
    count, codec = _COUNTS[narrow], MINIFLOATS[narrow]

    def convert(values: list[Value], random: Value, scale: Value) -> list[Value]:
        rounded = []
        for value in values:
            shape = codec.mantissa_bits, codec.least_exponent
            rounded.append(stochastically(value / scale, random, *shape))
            random = next_random(random)
        return rounded

    return VectorOp(f"{narrow}x{count} <- {wide}x{count} u32 scale32", convert)


def _choice(instruction: Instruction, side: str, field: str) -> str:
    spelling = instruction.modifiers.get(f"matrix_{side}_{field}", "")
    if spelling not in _CHOICES[field]:
        raise unsupported(f"{spelling} in {instruction.mnemonic}")
    return _CHOICES[field][spelling]


def _add_scales(instruction: Instruction, e: Emitter, side: str, factor: Factor) -> None:
    """An SGPR gives its low byte to every block, and the constant 0 stands for 1.0."""
    text, t = instruction.operands[4 + "ab".index(side)], _choice(instruction, side, "scale_fmt")
    if registers := find_vgprs(text):
        factor.scales = e.reading(registers.start, len(registers))
    else:
        t = "e8m0" if text == "0" else t
        each = (constant(0x7F) if text == "0" else read(e, text, "u8")) * 0x01010101
        factor.scales = e.copy(join(each, each), in_lanes=True)
    factor.scale_values = e.constants.table(POWERS_OF_TWO if t == "e8m0" else MINIFLOATS[t].table)
    factor.scale_lane = 16 * (_choice(instruction, side, "scale") == "second")


def _wmma(block: int = 0, rows: int = 16) -> Special:
    """A and B each have their own format, and a scale for every `block` elements along K."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        _, *texts, addend = instruction.operands[:4]
        types = [_choice(instruction, side, "fmt") if rows == 16 else "fp4" for side in "ab"]
        distance = 1 if rows == 16 and types == ["fp4", "fp4"] else 3
        matrix.begin(instruction, e, distance, texts, addend)
        factors = [
            matrix.factor(e, vgprs(text).start, t, run=16 if bits_of(t) == 8 else 32)
            for text, t in zip(texts, types, strict=True)
        ]
        for side, factor in zip("ab" if block else "", factors, strict=False):
            _add_scales(instruction, e, side, factor)
        tiles = [
            Matrix(depth=_DEPTH, block=block, a=factors[0], b=factors[1]) for _ in range(rows // 16)
        ]
        if rows == 32:  # the second 16 rows have the next registers, and the other lanes' scales
            for number, tile in enumerate(tiles):
                tile.a.slot, tile.a.scale_lane = tile.a.slot + 8 * number, 16 * number
        matrix.multiply_and_add(instruction, e, tiles, addend, "f32", "f32")

    fields = [f"matrix_{side}_{field}" for side in "ab" for field in _CHOICES]
    return Special(translate, (*fields, *matrix.REUSE_HINTS, "neg_lo", "neg_hi"))


_CONVERSIONS = [(f"pk{count}", n, w) for n, count in _COUNTS.items() for w in _WIDE]
_BLOCKS = {"": 0, "_scale": 32, "_scale16": 16}

TABLE: dict[str, Definition] = {
    **{f"v_cvt_scale_{pk}_{w}_{n}": _widen(n, w) for pk, n, w in _CONVERSIONS},
    **{f"v_cvt_scalef32_{pk}_{n}_{w}": _narrow(n, w) for pk, n, w in _CONVERSIONS},
    **{
        f"v_cvt_scalef32_sr_{pk}_{n}_{w}": _narrow_stochastically(n, w) for pk, n, w in _CONVERSIONS
    },
    **{f"v_wmma{scale}_f32_16x16x128_f8f6f4": _wmma(block) for scale, block in _BLOCKS.items()},
    **{f"v_wmma{scale}_f32_32x16x128_f4": _wmma(block, 32) for scale, block in _BLOCKS.items()},
}
