"""Hardware registers, the mode, clocks and messages.

The mode is part of what code is translated for, so reading and setting it cost nothing.
"""

import re
from collections.abc import Callable

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.banks import BANKS, banks_of_msb
from rocforge.emulator.isa.datatypes import KEEPS_DENORMALS
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.operands import read, write
from rocforge.emulator.isa.table import Special, Table
from rocforge.emulator.isa.values import Value, constant, register
from rocforge.emulator.native.interface import Code, Scalar, Slot
from rocforge.gpu.faults import unsupported

_FIELD = re.compile(r"hwreg\((?:HW_REG_(?:WAVE_)?)?(\w+)(?:, (\d+), (\d+))?\)")
_ROUNDING = 0x0F
# The two low bits of SCHED_MODE are kept above those of MODE.
_SCHEDULING_SHIFT = 32


def _read_clock(e: Emitter) -> Value:
    """Time passes only when it is read, so a run is repeatable and a timed loop still ends."""
    slot = e.reserve(False, 2)
    e.operate(Code.CLOCK, Scalar(slot=slot))
    return register(slot, "u64")


_READERS: dict[str, Callable[[Emitter], Value]] = {
    "MODE": lambda e: constant(e.mode),
    "IB_STS2": lambda e: register(Slot.CLUSTER_STATUS),
    "SHADER_CYCLES_LO": lambda e: _read_clock(e).low,
    "SHADER_CYCLES_HI": lambda e: _read_clock(e).high,
    **dict.fromkeys(("HW_ID1", "HW_ID"), lambda e: register(Slot.HARDWARE_ID)),
    **dict.fromkeys(("HW_ID2", "XCC_ID"), lambda e: constant(0)),
}


def _parse_field(operand: str) -> tuple[str, int, int]:
    """The register's name, the field's lowest bit, and its mask in place."""
    field = _FIELD.fullmatch(operand)
    if not field:
        raise unsupported(f"the operand {operand}")
    low_bit, width = int(field[2] or 0), int(field[3] or 32)
    return field[1], low_bit, (1 << width) - 1 << low_bit


def sets_mode(instruction: Instruction) -> bool:
    is_setreg = instruction.mnemonic.startswith("s_setreg")
    return is_setreg and bool(re.search(r"REG_(WAVE_)?MODE\b", instruction.operands[0]))


def is_expert(mode: int) -> bool:
    """Whether it is up to the code to order memory instructions against the VALU."""
    return mode >> _SCHEDULING_SHIFT == 2


def _get_register(instruction: Instruction, e: Emitter) -> None:
    destination, operand = instruction.operands
    name, low_bit, mask = _parse_field(operand)
    if name not in _READERS:
        raise unsupported(f"reading {operand}")
    write(e, destination, "u32", (_READERS[name](e) & mask) >> low_bit)


def _set_register(instruction: Instruction, e: Emitter) -> None:
    operand, source = instruction.operands
    name, low_bit, mask = _parse_field(operand)
    if name == "SCHED_MODE":
        if mask & 3:
            value = e.know(read(e, source, "u32")) << low_bit
            _set_mode(e, value << _SCHEDULING_SHIFT, (mask & 3) << _SCHEDULING_SHIFT)
        return
    if name != "MODE":
        raise unsupported(f"setting {operand}")
    value = e.know(read(e, source, "u32"))
    _set_mode(e, value << low_bit, mask & 0xFFFFFFFF)
    if e.lanes == 32:  # whatever field it names, it also sets the banks from these bits
        _set_mode(e, value, BANKS)


def _set_mode(e: Emitter, value: int, mask: int) -> None:
    e.result.mode = e.result.mode & ~mask | value & mask
    if e.result.mode & _ROUNDING:
        raise unsupported("rounding modes other than to nearest")


def _mode_setter(mask: int, place: Callable[[int], int]) -> Special:
    return Special(lambda each, e: _set_mode(e, place(int(each.operands[0], 0)), mask))


def _get_answer(type_name: str) -> Special:
    """The time, or the number of the shader engine, of which there is one."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        destination, *message = instruction.operands
        if message == ["sendmsg(MSG_RTN_GET_SE_AID_ID)"]:
            write(e, destination, type_name, constant(0))
        elif message in ([], ["sendmsg(MSG_RTN_GET_REALTIME)"]):
            write(e, destination, type_name, _read_clock(e))
        else:
            raise unsupported(message[0])

    return Special(translate)


def _send_message(instruction: Instruction, e: Emitter) -> None:
    if instruction.operands == ["sendmsg(MSG_INTERRUPT)"]:
        e.operate(Code.MESSAGE)
    elif instruction.operands != ["sendmsg(MSG_DEALLOC_VGPRS)"]:
        raise unsupported(instruction.operands[0])


TABLE: Table = {
    "s_getreg_b32": Special(_get_register),
    "s_setreg_b32": Special(_set_register),
    "s_setreg_imm32_b32": Special(_set_register),
    "s_round_mode": _mode_setter(_ROUNDING, lambda value: value),
    "s_denorm_mode": _mode_setter(KEEPS_DENORMALS, lambda value: value << 4),
    "s_set_vgpr_msb": _mode_setter(BANKS, banks_of_msb),
    "s_sendmsg": Special(_send_message),
    "s_sendmsg_rtn_b32": _get_answer("u32"),
    **dict.fromkeys(
        ("s_sendmsg_rtn_b64", "s_get_shader_cycles_u64", "s_memtime", "s_memrealtime"),
        _get_answer("u64"),
    ),
}
