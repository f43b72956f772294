"""Reads and writes an operand, given its text.

Types are named as in `datatypes`. There is also `mask`, a bit of an SGPR for each lane.
"""

import re
from typing import Any

from rocforge.emulator.isa.datatypes import KEEPS_DENORMALS, data_type, join_halves
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.syntax import (
    find_sgprs,
    find_vgprs,
    is_inline_float,
    parse_constant,
    split_half,
)
from rocforge.emulator.isa.values import (
    Value,
    across_lanes,
    apply,
    constant,
    register,
    to_lanes,
    without_mask,
)
from rocforge.emulator.native.interface import Slot
from rocforge.gpu.faults import Fault, FaultKind, unsupported

_ZERO_TESTS = {"src_vccz": Slot.VCC, "src_execz": Slot.EXEC}


def vgprs(text: str) -> range:
    if registers := find_vgprs(text):
        return registers
    raise unsupported(f"the operand {text}")


def sgprs(text: str) -> range:
    if registers := find_sgprs(text):
        return registers
    raise unsupported(f"the operand {text}")


def read_words(e: Emitter, text: str, type_name: str) -> list[Value]:
    """The operand's bits, as `DataType.decode` takes them. Its type says what a constant means."""
    text, half = split_half(text)
    kind = data_type(type_name)
    is_wide, count = kind.element.bits == 64, (kind.bits + 31) // 32
    if registers := find_vgprs(text) or find_sgprs(text):
        first = registers.start
        words = [register(first, "u64")] if is_wide else [register(first + n) for n in range(count)]
    elif type_name == "i64" and re.fullmatch(r"(lit\()?0x[89a-f][0-9a-f]{7}\)?", text):
        raise unsupported(f"widening the 32-bit literal {text} to a signed 64 bits")
    elif (bits := parse_constant(text, type_name)) is not None:
        if e.lanes == 64 and type_name.startswith("bf16") and is_inline_float(text):
            bits = (bits >> 16) * 0x10001
        words = [constant(bits >> 32 * n, "u64" if is_wide else "u32") for n in range(count)]
    elif text in _ZERO_TESTS or text == "src_scc":
        flag = register(_ZERO_TESTS[text], e.mask_kind) == 0 if "z" in text else register(Slot.SCC)
        words = [flag.to("u64" if is_wide else "u32")]
    else:
        raise unsupported(f"the operand {text}")
    return [words[0] >> 16] if half else words


def read(e: Emitter, text: str, type_name: str, keeps_denormals: bool = False) -> Any:
    """A value, or a list of them for a packed type."""
    if type_name == "mask":
        return lanes_in(read(e, text, e.mask_kind))
    mode = e.mode | KEEPS_DENORMALS * keeps_denormals
    return data_type(type_name).decode(read_words(e, text, type_name), mode)


def write(e: Emitter, text: str, type_name: str, value: Any) -> None:
    """Writes an SGPR, or the active lanes of a VGPR. In a mask, the other lanes become 0."""
    if type_name == "mask":
        write_words(e, text, [mask_of(e, value, e.exec)])
    else:
        write_words(e, text, data_type(type_name).encode(value, e.mode))


def write_words(e: Emitter, text: str, words: list[Value], masked: bool = True) -> None:
    """16 bits go to `.l` or `.h` and keep the other half. With no suffix, they clear the rest."""
    if text == "null":
        return
    text, half = split_half(text)
    first = (find_vgprs(text) or sgprs(text)).start
    if half == 0:
        words = [apply("replace_low_half", register(first), without_mask(words[0], 0xFFFF))]
    elif half == 1:
        words = [join_halves(register(first), words[0])]
    for n, word in enumerate(words):
        e.write(first + n, word, masked)


def lanes_in(mask: Value) -> Value:
    """For each lane, its bit of a mask."""
    return across_lanes("unpack", "bool", True, mask)


def mask_of(e: Emitter, flags: Value, enabled: Value) -> Value:
    return across_lanes("pack", e.mask_kind, False, to_lanes(flags), enabled)


def gather(values: Value, origins: Value) -> Value:
    """For each lane, the value of the lane that its origin names, active or not."""
    return across_lanes("gather", "u32", True, to_lanes(values), to_lanes(origins))


def check_bf16_constant(e: Emitter, text: str, type_name: str, reads_high_half: int) -> None:
    if type_name == "bf16" and e.lanes == 32 and is_inline_float(text) and not reads_high_half:
        message = f"the bf16 constant {text} is in the high half, but this reads the low one"
        hint = "select the high half with op_sel, or keep the constant in a register"
        e.notice(Fault(FaultKind.ERRATUM, message, hint))
