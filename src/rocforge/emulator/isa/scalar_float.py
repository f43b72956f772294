"""Float arithmetic on SGPRs. Each instruction borrows the definition of its vector twin."""

from collections.abc import Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.compares import FLOAT_TESTS
from rocforge.emulator.isa.encodings import Encoding
from rocforge.emulator.isa.operands import result_encoder, scalar_writer, vector_reader
from rocforge.emulator.isa.table import Definition, Execute, Function, Special
from rocforge.emulator.isa.vector_alu import OPS
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Wave

_ARITHMETIC = ("add", "sub", "mul", "fmac", "min_num", "max_num", "minimum", "maximum")
_ROUNDINGS = ("ceil", "floor", "trunc", "rndne")
_CONVERSIONS = ("f32_i32", "f32_u32", "i32_f32", "u32_f32", "f16_f32", "f32_f16", "pk_rtz_f16_f32")
_APPROXIMATED = ("exp", "log", "rcp", "rsq", "sqrt")


@dataclass(frozen=True)
class OnScalars:
    """A vector instruction's arithmetic, done once, whatever EXEC is."""

    op: VectorOp
    modifiers: Collection[str] = ()

    def decode(self, instruction: Instruction) -> Execute:
        compute = self.op.decode_compute(Encoding(instruction))
        encode = result_encoder(self.op.signature.split()[0])
        write = scalar_writer(instruction.operands[0], "u32")
        return lambda wave: write(wave, encode(wave, compute(wave)).item(0))


def _compare(t: str, test: Function) -> Special:
    def decode(instruction: Instruction) -> Execute:
        a, b = (vector_reader(text, t) for text in instruction.operands)

        def execute(wave: Wave) -> None:
            wave.scc = test(a(wave), b(wave)).item(0)

        return execute

    return Special(decode)


def _of_width(t: str) -> dict[str, Definition]:
    return {
        **{f"s_{name}_{t}": OnScalars(OPS[f"v_{name}_{t}"]) for name in _ARITHMETIC + _ROUNDINGS},
        **{f"s_cmp_{name}_{t}": _compare(t, test) for name, test in FLOAT_TESTS.items()},
        **{
            f"v_s_{name}_{t}": OnScalars(OPS[f"v_{name}_{t}"], ("clamp", "mul", "div"))
            for name in _APPROXIMATED
        },
    }


TABLE: dict[str, Definition] = {
    **_of_width("f16"),
    **_of_width("f32"),
    **{f"s_cvt_{types}": OnScalars(OPS[f"v_cvt_{types}"]) for types in _CONVERSIONS},
    "s_cvt_hi_f32_f16": OnScalars(VectorOp("f32 <- f16x2", lambda a: a[1])),
    "s_fmaak_f32": OnScalars(OPS["v_fma_f32"]),
    "s_fmamk_f32": OnScalars(OPS["v_fma_f32"]),
}
