"""Float arithmetic on SGPRs. Each instruction borrows the definition of its vector twin."""

from rocforge.emulator.isa.compares import FLOAT_TESTS
from rocforge.emulator.isa.scalar_alu import ScalarOp
from rocforge.emulator.isa.table import Definition
from rocforge.emulator.isa.vector_alu import OPS
from rocforge.emulator.isa.vector_op import VectorOp

_ARITHMETIC = ("add", "sub", "mul", "fmac", "min_num", "max_num", "minimum", "maximum")
_ROUNDINGS = ("ceil", "floor", "trunc", "rndne")
_CONVERSIONS = ("f32_i32", "f32_u32", "i32_f32", "u32_f32", "f16_f32", "f32_f16", "pk_rtz_f16_f32")
_APPROXIMATED = ("exp", "log", "rcp", "rsq", "sqrt")


def _of_width(t: str) -> dict[str, Definition]:
    return {
        **{f"s_{name}_{t}": OPS[f"v_{name}_{t}"] for name in _ARITHMETIC + _ROUNDINGS},
        **{
            f"s_cmp_{name}_{t}": ScalarOp(f"<- {t} {t}", test) for name, test in FLOAT_TESTS.items()
        },
        **{f"v_s_{name}_{t}": OPS[f"v_{name}_{t}"] for name in _APPROXIMATED},
    }


TABLE: dict[str, Definition] = {
    **_of_width("f16"),
    **_of_width("f32"),
    **{f"s_cvt_{types}": OPS[f"v_cvt_{types}"] for types in _CONVERSIONS},
    "s_cvt_hi_f32_f16": VectorOp("f32 <- f16x2", lambda a: a[1]),
    "s_fmaak_f32": OPS["v_fma_f32"],
    "s_fmamk_f32": OPS["v_fma_f32"],
}
