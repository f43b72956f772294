"""Hardware registers, the mode, clocks and messages."""

import re
from collections.abc import Callable

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.operands import scalar_reader, scalar_writer
from rocforge.emulator.isa.table import Execute, Special, Table
from rocforge.emulator.isa.waits import ignore
from rocforge.emulator.wave import Wave
from rocforge.gpu.faults import unsupported

_FIELD = re.compile(r"hwreg\((?:HW_REG_(?:WAVE_)?)?(\w+)(?:, (\d+), (\d+))?\)")
_ROUNDING, _DENORMALS = 0x0F, 0xF0
_TICKS_A_READING = 1000


def _read_clock(wave: Wave) -> int:
    """Time passes only when it is read, so a run is repeatable and a timed loop still ends."""
    wave.workgroup.clock += _TICKS_A_READING
    return wave.workgroup.clock


def _read_cluster_status(wave: Wave) -> int:
    workgroup = wave.workgroup
    return 0 if workgroup.cluster_barrier is None else 1 << 6 | workgroup.number_in_cluster << 21


_READERS: dict[str, Callable[[Wave], int]] = {
    "MODE": lambda wave: wave.mode,
    "IB_STS2": _read_cluster_status,
    "SHADER_CYCLES_LO": _read_clock,
    "SHADER_CYCLES_HI": lambda wave: wave.workgroup.clock >> 32,
}


def _parse_field(operand: str) -> tuple[str, int, int]:
    """The register's name, the field's lowest bit, and its mask in place."""
    field = _FIELD.fullmatch(operand)
    if not field:
        raise unsupported(f"the operand {operand}")
    low_bit, width = int(field[2] or 0), int(field[3] or 32)
    return field[1], low_bit, (1 << width) - 1 << low_bit


def _get_register(instruction: Instruction) -> Execute:
    destination, operand = instruction.operands
    name, low_bit, mask = _parse_field(operand)
    if name not in _READERS:
        raise unsupported(f"reading {operand}")
    read, write = _READERS[name], scalar_writer(destination, "u32")
    return lambda wave: write(wave, (read(wave) & mask) >> low_bit)


def _set_register(instruction: Instruction) -> Execute:
    operand, source = instruction.operands
    name, low_bit, mask = _parse_field(operand)
    if name == "SCHED_MODE":
        return ignore(instruction)
    if name != "MODE":
        raise unsupported(f"setting {operand}")
    return _mode_setter(source, low_bit, mask)


def _mode_setter(source: str, low_bit: int, mask: int) -> Execute:
    read = scalar_reader(source, "u32")

    def execute(wave: Wave) -> None:
        wave.mode = wave.mode & ~mask | read(wave) << low_bit & mask
        if wave.mode & _ROUNDING:
            raise unsupported("rounding modes other than to nearest")

    return execute


def _get_time(type_name: str) -> Special:
    def decode(instruction: Instruction) -> Execute:
        destination, *message = instruction.operands
        if message not in ([], ["sendmsg(MSG_RTN_GET_REALTIME)"]):
            raise unsupported(message[0])
        write = scalar_writer(destination, type_name)
        return lambda wave: write(wave, _read_clock(wave))

    return Special(decode)


def _send_message(instruction: Instruction) -> Execute:
    if instruction.operands != ["sendmsg(MSG_DEALLOC_VGPRS)"]:
        raise unsupported(instruction.operands[0])
    return ignore(instruction)


def _set_vgpr_msb(instruction: Instruction) -> Execute:
    """The listing has applied this to the operands. Branches check that it could do so."""
    value = int(instruction.operands[0], 0) & 0xFF

    def execute(wave: Wave) -> None:
        wave.vgpr_msb = value

    return execute


TABLE: Table = {
    "s_getreg_b32": Special(_get_register),
    "s_setreg_b32": Special(_set_register),
    "s_setreg_imm32_b32": Special(_set_register),
    "s_round_mode": Special(lambda each: _mode_setter(each.operands[0], 0, _ROUNDING)),
    "s_denorm_mode": Special(lambda each: _mode_setter(each.operands[0], 4, _DENORMALS)),
    "s_set_vgpr_msb": Special(_set_vgpr_msb),
    "s_sendmsg": Special(_send_message),
    "s_sendmsg_rtn_b32": _get_time("u32"),
    **dict.fromkeys(
        ("s_sendmsg_rtn_b64", "s_get_shader_cycles_u64", "s_memtime", "s_memrealtime"),
        _get_time("u64"),
    ),
}
