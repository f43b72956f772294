"""Scalar integer arithmetic, compares and the instructions that save EXEC."""

import operator
from collections.abc import Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import bits_of
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.operands import read, write
from rocforge.emulator.isa.table import ORDERINGS, Definition, Function, parse_signature
from rocforge.emulator.isa.values import (
    Value,
    apply,
    constant,
    maximum,
    minimum,
    primitive,
    register,
    select,
    total,
)
from rocforge.emulator.isa.vector_bits import leading_bits
from rocforge.emulator.isa.vector_integer import widen
from rocforge.emulator.native.interface import Slot


@dataclass(frozen=True)
class ScalarOp:
    """`scc`, if given, sees the result of `function` and then the sources.

    Two sources have no operand of their own: `scc`, and `old`, the destination's value.
    An instruction without a result is a compare, and SCC takes what `function` returns.
    """

    signature: str
    function: Function
    scc: Function | None = None
    modifiers: Collection[str] = ()

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        results, sources = parse_signature(self.signature)
        destination, operands = instruction.operands[0], iter(instruction.operands[len(results) :])
        implicit = {"scc": register(Slot.SCC, "bool")}
        if "old" in sources:
            implicit["old"] = read(e, destination, results[0])
        values = [implicit[t] if t in implicit else read(e, next(operands), t) for t in sources]
        result = self.function(*values)
        if self.scc or not results:
            e.write(Slot.SCC, self.scc(result, *values) if self.scc else result)
        if results:
            write(e, destination, results[0], result)


@dataclass(frozen=True)
class SaveExec:
    """Replaces EXEC with `function(source, EXEC)`, and saves the old one or the new."""

    type_name: str
    function: Function
    saves_new: bool = False
    modifiers: Collection[str] = ()

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        t, (destination, source) = self.type_name, instruction.operands
        old = register(Slot.EXEC, t)
        new = self.function(read(e, source, t), old)
        e.write(Slot.SCC, new != 0)
        write(e, destination, t, new if self.saves_new else old)
        e.write(Slot.EXEC, new)


def _carries(result: Value, *_: Value) -> Value:
    """Of a sum that was worked out in 64 bits."""
    return result.high != 0


def _sum_overflows(result: Value, a: Value, b: Value) -> Value:
    return primitive("sum_overflows_i32", "bool", a, b)


def _nonzero(result: Value, *_: Value) -> Value:
    return result != 0


def _extract(t: str) -> ScalarOp:
    """The field's offset is in the low bits of the second source, and its width in bits 22:16."""
    bits = bits_of(t)

    def extract(value: Value, field: Value) -> Value:
        width = field >> 16 & 127
        mask = select(width >= bits, -1, (constant(1, f"u{bits}") << width) - 1)
        sign = (mask >> 1) + 1 if t[0] == "i" else 0
        return (value >> field & mask ^ sign) - sign

    return ScalarOp(f"{t} <- {t} u32", extract, _nonzero)


def _by_quads(bits: int, stride: int) -> Function:
    """Sets `stride` bits of the result for every four of the source that are not all 0."""
    ones = constant((1 << stride) - 1, f"u{bits}")
    return lambda a: total(
        select(a >> 4 * n & 15 != 0, ones << stride * n, 0) for n in range(bits // 4)
    )


def _replicate(value: Value) -> Value:
    return total((widen(value) & 1 << n) * 3 << n for n in range(32))


def _pack(low: str, high: str) -> ScalarOp:
    a_shift, b_shift = (16 if half == "h" else 0 for half in (low, high))
    return ScalarOp("u32 <- u32 u32", lambda a, b: a >> a_shift & 0xFFFF | b >> b_shift << 16)


def _shift_add(amount: int) -> ScalarOp:
    return ScalarOp("u32 <- u32 u32", lambda a, b: (widen(a) << amount) + b, _carries)


_BITWISE: dict[str, Function] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "and_not1": lambda a, b: a & ~b,
    "or_not1": lambda a, b: a | ~b,
}
_ON_EXEC = _BITWISE | {"and_not0": lambda a, b: ~a & b, "or_not0": lambda a, b: ~a | b}
_TESTS = ORDERINGS | {"lg": operator.ne}


def _of_width(bits: int) -> dict[str, Definition]:
    """The instructions that come in both 32 and 64 bits."""
    u, i, one = f"u{bits}", f"i{bits}", constant(1, f"u{bits}")
    return {
        **{
            f"s_{name}_b{bits}": ScalarOp(f"{u} <- {u} {u}", function, _nonzero)
            for name, function in _BITWISE.items()
        },
        **{f"s_{name}_saveexec_b{bits}": SaveExec(u, f) for name, f in _ON_EXEC.items()},
        **{
            f"s_{name}_wrexec_b{bits}": SaveExec(u, _ON_EXEC[name], saves_new=True)
            for name in ("and_not0", "and_not1")
        },
        f"s_cmov_b{bits}": ScalarOp(f"{u} <- {u} old scc", lambda a, b, scc: select(scc, a, b)),
        f"s_mov_b{bits}": ScalarOp(f"{u} <- {u}", lambda a: a),
        f"s_not_b{bits}": ScalarOp(f"{u} <- {u}", operator.invert, _nonzero),
        f"s_cselect_b{bits}": ScalarOp(f"{u} <- {u} {u} scc", lambda a, b, scc: select(scc, a, b)),
        f"s_lshl_b{bits}": ScalarOp(f"{u} <- {u} u32", lambda a, n: a << n, _nonzero),
        f"s_lshr_b{bits}": ScalarOp(f"{u} <- {u} u32", lambda a, n: a >> n, _nonzero),
        f"s_ashr_i{bits}": ScalarOp(f"{i} <- {i} u32", lambda a, n: a >> n, _nonzero),
        f"s_bcnt1_i32_b{bits}": ScalarOp(
            f"i32 <- {u}", lambda a: apply("count_ones", a, kind="i32"), _nonzero
        ),
        f"s_ctz_i32_b{bits}": ScalarOp(
            f"i32 <- {u}", lambda a: apply("trailing_zeros", a, kind="i32")
        ),
        f"s_clz_i32_u{bits}": ScalarOp(f"i32 <- {u}", leading_bits),
        f"s_bcnt0_i32_b{bits}": ScalarOp(
            f"i32 <- {u}", lambda a: apply("count_ones", ~a, kind="i32"), _nonzero
        ),
        f"s_brev_b{bits}": ScalarOp(f"{u} <- {u}", lambda a: apply("reverse", a)),
        f"s_bfm_b{bits}": ScalarOp(f"{u} <- u32 u32", lambda w, n: (one << w) - 1 << n),
        f"s_wqm_b{bits}": ScalarOp(f"{u} <- {u}", _by_quads(bits, 4), _nonzero),
        f"s_quadmask_b{bits}": ScalarOp(f"{u} <- {u}", _by_quads(bits, 1), _nonzero),
        f"s_bitset0_b{bits}": ScalarOp(f"{u} <- old u32", lambda old, n: old & ~(one << n)),
        f"s_bitset1_b{bits}": ScalarOp(f"{u} <- old u32", lambda old, n: old | one << n),
        f"s_bitcmp0_b{bits}": ScalarOp(f"<- {u} u32", lambda a, n: a >> n & 1 == 0),
        f"s_bitcmp1_b{bits}": ScalarOp(f"<- {u} u32", lambda a, n: a >> n & 1 == 1),
        f"s_cmp_eq_u{bits}": ScalarOp(f"<- {u} {u}", operator.eq),
        f"s_cmp_lg_u{bits}": ScalarOp(f"<- {u} {u}", operator.ne),
    }


def _of_signedness(t: str) -> dict[str, Definition]:
    """The instructions that come as both `u32` and `i32`."""
    return {
        **{f"s_cmp_{name}_{t}": ScalarOp(f"<- {t} {t}", f) for name, f in _TESTS.items()},
        **{f"s_cmpk_{name}_{t}": ScalarOp(f"<- {t} {t[0]}16", f) for name, f in _TESTS.items()},
        f"s_min_{t}": ScalarOp(f"{t} <- {t} {t}", minimum, lambda _, a, b: a < b),
        f"s_max_{t}": ScalarOp(f"{t} <- {t} {t}", maximum, lambda _, a, b: a >= b),
        f"s_mul_hi_{t}": ScalarOp(f"{t} <- {t} {t}", lambda a, b: (widen(a) * b).high),
    }


TABLE: dict[str, Definition] = {
    **_of_width(32),
    **_of_width(64),
    **_of_signedness("u32"),
    **_of_signedness("i32"),
    **{f"s_pack_{low}{high}_b32_b16": _pack(low, high) for low in "lh" for high in "lh"},
    **{f"s_bfe_{t}": _extract(t) for t in ("u32", "i32", "u64", "i64")},
    **{f"s_lshl{amount}_add_u32": _shift_add(amount) for amount in (1, 2, 3, 4)},
    "s_add_co_u32": ScalarOp("u32 <- u32 u32", operator.add, lambda _, a, b: ~a < b),
    "s_sub_co_u32": ScalarOp("u32 <- u32 u32", operator.sub, lambda _, a, b: a < b),
    "s_add_co_i32": ScalarOp("i32 <- i32 i32", operator.add, _sum_overflows),
    "s_sub_co_i32": ScalarOp("i32 <- i32 i32", operator.sub, lambda r, a, b: (a ^ b) & (a ^ r) < 0),
    "s_add_co_ci_u32": ScalarOp("u32 <- u32 u32 scc", lambda a, b, c: widen(a) + b + c, _carries),
    "s_sub_co_ci_u32": ScalarOp("u32 <- u32 u32 scc", lambda a, b, c: widen(a) - b - c, _carries),
    "s_add_nc_u64": ScalarOp("u64 <- u64 u64", operator.add),
    "s_sub_nc_u64": ScalarOp("u64 <- u64 u64", operator.sub),
    "s_mul_i32": ScalarOp("i32 <- i32 i32", operator.mul),
    "s_mul_u64": ScalarOp("u64 <- u64 u64", operator.mul),
    "s_abs_i32": ScalarOp("i32 <- i32", abs, _nonzero),
    "s_movk_i32": ScalarOp("i32 <- i16", lambda k: k),
    "s_addk_co_i32": ScalarOp("i32 <- old i16", operator.add, _sum_overflows),
    "s_mulk_i32": ScalarOp("i32 <- old i16", operator.mul),
    "s_sext_i32_i8": ScalarOp("i32 <- i8", lambda a: a),
    "s_sext_i32_i16": ScalarOp("i32 <- i16", lambda a: a),
    "s_cmovk_i32": ScalarOp("i32 <- i16 old scc", lambda k, old, scc: select(scc, k, old)),
    "s_absdiff_i32": ScalarOp("i32 <- i32 i32", lambda a, b: abs(a - b), _nonzero),
    "s_cls_i32": ScalarOp("i32 <- i32", leading_bits),
    "s_cls_i32_i64": ScalarOp("i32 <- i64", leading_bits),
    "s_bitreplicate_b64_b32": ScalarOp("u64 <- u32", _replicate),
}
