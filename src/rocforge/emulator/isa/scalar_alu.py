"""Scalar integer arithmetic, compares and the instructions that save EXEC."""

import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import bits_of
from rocforge.emulator.isa.operands import scalar_reader, scalar_writer, sign_extend
from rocforge.emulator.isa.table import (
    ORDERINGS,
    Definition,
    Execute,
    Function,
    parse_signature,
)
from rocforge.emulator.wave import Wave


@dataclass(frozen=True)
class ScalarOp:
    """`function` works on exact integers. `scc`, if given, sees its result and then the sources.

    Two sources have no operand of their own: `scc`, and `old`, the destination's value.
    An instruction without a result is a compare, and SCC takes what `function` returns.
    """

    signature: str
    function: Function
    scc: Function | None = None
    modifiers: Collection[str] = ()

    def decode(self, instruction: Instruction) -> Execute:
        results, sources = parse_signature(self.signature)
        function, scc = self.function, self.scc
        operands = iter(instruction.operands[len(results) :])
        implicit: dict[str, Callable[[Wave], int]] = {"scc": lambda wave: wave.scc}
        if "old" in sources:
            implicit["old"] = scalar_reader(instruction.operands[0], results[0])
        readers = [implicit.get(name) or scalar_reader(next(operands), name) for name in sources]

        def compare(wave: Wave) -> None:
            wave.scc = function(*[read(wave) for read in readers])

        if not results:
            return compare
        write = scalar_writer(instruction.operands[0], results[0])

        def execute(wave: Wave) -> None:
            values = [read(wave) for read in readers]
            result = function(*values)
            write(wave, result)
            if scc:
                wave.scc = scc(result, *values)

        read_a, read_b = readers[0], readers[-1]

        def execute_binary(wave: Wave) -> None:
            a, b = read_a(wave), read_b(wave)
            write(wave, result := function(a, b))
            if scc:
                wave.scc = scc(result, a, b)

        # Most have two sources, and run faster without a loop over them.
        return execute_binary if len(readers) == 2 else execute


@dataclass(frozen=True)
class SaveExec:
    """Replaces EXEC with `function(source, EXEC)`, and saves the old one or the new."""

    type_name: str
    function: Function
    saves_new: bool = False
    modifiers: Collection[str] = ()

    def decode(self, instruction: Instruction) -> Execute:
        t = self.type_name
        register = "exec" if t == "u64" else "exec_lo"
        read_exec, write_exec = scalar_reader(register, t), scalar_writer(register, t)
        write = scalar_writer(instruction.operands[0], t)
        read = scalar_reader(instruction.operands[1], t)

        def execute(wave: Wave) -> None:
            old = read_exec(wave)
            write_exec(wave, self.function(read(wave), old))
            new = read_exec(wave)
            write(wave, new if self.saves_new else old)
            wave.scc = new != 0

        return execute


def _carries(result: int, *_: int) -> bool:
    return not 0 <= result < 2**32


def _overflows(result: int, *_: int) -> bool:
    return not -(2**31) <= result < 2**31


def _nonzero(bits: int) -> Function:
    return lambda result, *_: result % 2**bits != 0


def _extract(t: str) -> ScalarOp:
    """The field's offset is in the low bits of the second source, and its width in bits 22:16."""
    bits = bits_of(t)

    def extract(value: int, field: int) -> int:
        width = field >> 16 & 127
        value = value >> field % bits & ((1 << width) - 1)
        return sign_extend(value, width) if width and t[0] == "i" else value

    return ScalarOp(f"{t} <- {t} u32", extract, _nonzero(bits))


def _leading_zeros(bits: int) -> Function:
    """In a negative number, the leading ones."""
    return lambda a: bits - max(a, ~a).bit_length() if max(a, ~a) else -1


def _by_quads(bits: int, stride: int) -> Function:
    """Sets `stride` bits of the result for every four of the source that are not all 0."""
    ones = (1 << stride) - 1
    return lambda a: sum(ones << stride * n for n in range(bits // 4) if a >> 4 * n & 15)


def _pack(low: str, high: str) -> ScalarOp:
    a_shift, b_shift = (16 if half == "h" else 0 for half in (low, high))
    return ScalarOp("u32 <- u32 u32", lambda a, b: a >> a_shift & 0xFFFF | b >> b_shift << 16)


def _shift_add(amount: int) -> ScalarOp:
    return ScalarOp("u32 <- u32 u32", lambda a, b: (a << amount) + b, _carries)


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
    u, i, last, nonzero = f"u{bits}", f"i{bits}", bits - 1, _nonzero(bits)
    return {
        **{
            f"s_{name}_b{bits}": ScalarOp(f"{u} <- {u} {u}", function, nonzero)
            for name, function in _BITWISE.items()
        },
        **{f"s_{name}_saveexec_b{bits}": SaveExec(u, f) for name, f in _ON_EXEC.items()},
        **{
            f"s_{name}_wrexec_b{bits}": SaveExec(u, _ON_EXEC[name], saves_new=True)
            for name in ("and_not0", "and_not1")
        },
        f"s_cmov_b{bits}": ScalarOp(f"{u} <- {u} old scc", lambda a, b, scc: a if scc else b),
        f"s_mov_b{bits}": ScalarOp(f"{u} <- {u}", lambda a: a),
        f"s_not_b{bits}": ScalarOp(f"{u} <- {u}", operator.invert, nonzero),
        f"s_cselect_b{bits}": ScalarOp(f"{u} <- {u} {u} scc", lambda a, b, scc: a if scc else b),
        f"s_lshl_b{bits}": ScalarOp(f"{u} <- {u} u32", lambda a, n: a << (n & last), nonzero),
        f"s_lshr_b{bits}": ScalarOp(f"{u} <- {u} u32", lambda a, n: a >> (n & last), nonzero),
        f"s_ashr_i{bits}": ScalarOp(f"{i} <- {i} u32", lambda a, n: a >> (n & last), nonzero),
        f"s_bcnt1_i32_b{bits}": ScalarOp(f"i32 <- {u}", int.bit_count, nonzero),
        f"s_ctz_i32_b{bits}": ScalarOp(f"i32 <- {u}", lambda a: (a & -a).bit_length() - 1),
        f"s_clz_i32_u{bits}": ScalarOp(f"i32 <- {u}", _leading_zeros(bits)),
        f"s_bcnt0_i32_b{bits}": ScalarOp(f"i32 <- {u}", lambda a: bits - a.bit_count(), nonzero),
        f"s_brev_b{bits}": ScalarOp(f"{u} <- {u}", lambda a: int(f"{a:0{bits}b}"[::-1], 2)),
        f"s_bfm_b{bits}": ScalarOp(f"{u} <- u32 u32", lambda w, n: ~(-1 << w % bits) << n % bits),
        f"s_wqm_b{bits}": ScalarOp(f"{u} <- {u}", _by_quads(bits, 4), nonzero),
        f"s_quadmask_b{bits}": ScalarOp(f"{u} <- {u}", _by_quads(bits, 1), nonzero),
        f"s_bitset0_b{bits}": ScalarOp(f"{u} <- old u32", lambda old, n: old & ~(1 << (n & last))),
        f"s_bitset1_b{bits}": ScalarOp(f"{u} <- old u32", lambda old, n: old | 1 << (n & last)),
        f"s_bitcmp0_b{bits}": ScalarOp(f"<- {u} u32", lambda a, n: a >> (n & last) & 1 == 0),
        f"s_bitcmp1_b{bits}": ScalarOp(f"<- {u} u32", lambda a, n: a >> (n & last) & 1 == 1),
        f"s_cmp_eq_u{bits}": ScalarOp(f"<- {u} {u}", operator.eq),
        f"s_cmp_lg_u{bits}": ScalarOp(f"<- {u} {u}", operator.ne),
    }


def _of_signedness(t: str) -> dict[str, Definition]:
    """The instructions that come as both `u32` and `i32`."""
    return {
        **{f"s_cmp_{name}_{t}": ScalarOp(f"<- {t} {t}", f) for name, f in _TESTS.items()},
        **{f"s_cmpk_{name}_{t}": ScalarOp(f"<- {t} {t[0]}16", f) for name, f in _TESTS.items()},
        f"s_min_{t}": ScalarOp(f"{t} <- {t} {t}", min, lambda _, a, b: a < b),
        f"s_max_{t}": ScalarOp(f"{t} <- {t} {t}", max, lambda _, a, b: a >= b),
        f"s_mul_hi_{t}": ScalarOp(f"{t} <- {t} {t}", lambda a, b: a * b >> 32),
    }


TABLE: dict[str, Definition] = {
    **_of_width(32),
    **_of_width(64),
    **_of_signedness("u32"),
    **_of_signedness("i32"),
    **{f"s_pack_{low}{high}_b32_b16": _pack(low, high) for low in "lh" for high in "lh"},
    **{f"s_bfe_{t}": _extract(t) for t in ("u32", "i32", "u64", "i64")},
    **{f"s_lshl{amount}_add_u32": _shift_add(amount) for amount in (1, 2, 3, 4)},
    "s_add_co_u32": ScalarOp("u32 <- u32 u32", operator.add, _carries),
    "s_sub_co_u32": ScalarOp("u32 <- u32 u32", operator.sub, _carries),
    "s_add_co_i32": ScalarOp("i32 <- i32 i32", operator.add, _overflows),
    "s_sub_co_i32": ScalarOp("i32 <- i32 i32", operator.sub, _overflows),
    "s_add_co_ci_u32": ScalarOp("u32 <- u32 u32 scc", lambda a, b, c: a + b + c, _carries),
    "s_sub_co_ci_u32": ScalarOp("u32 <- u32 u32 scc", lambda a, b, c: a - b - c, _carries),
    "s_add_nc_u64": ScalarOp("u64 <- u64 u64", operator.add),
    "s_sub_nc_u64": ScalarOp("u64 <- u64 u64", operator.sub),
    "s_mul_i32": ScalarOp("i32 <- i32 i32", operator.mul),
    "s_mul_u64": ScalarOp("u64 <- u64 u64", operator.mul),
    "s_abs_i32": ScalarOp("i32 <- i32", abs, _nonzero(32)),
    "s_movk_i32": ScalarOp("i32 <- i16", lambda k: k),
    "s_addk_co_i32": ScalarOp("i32 <- old i16", operator.add, _overflows),
    "s_mulk_i32": ScalarOp("i32 <- old i16", operator.mul),
    "s_sext_i32_i8": ScalarOp("i32 <- u32", lambda a: sign_extend(a, 8)),
    "s_sext_i32_i16": ScalarOp("i32 <- u32", lambda a: sign_extend(a, 16)),
    "s_cmovk_i32": ScalarOp("i32 <- i16 old scc", lambda k, old, scc: k if scc else old),
    "s_absdiff_i32": ScalarOp(
        "i32 <- i32 i32", lambda a, b: abs(sign_extend(a - b, 32)), _nonzero(32)
    ),
    "s_cls_i32": ScalarOp("i32 <- i32", _leading_zeros(32)),
    "s_cls_i32_i64": ScalarOp("i32 <- i64", _leading_zeros(64)),
    "s_bitreplicate_b64_b32": ScalarOp("u64 <- u32", lambda a: 3 * int(f"{a:b}", 4)),
}
