"""The banks of 256 VGPRs. MODE says which bank each of an instruction's four fields means."""

import dataclasses
import re

from rocforge.emulator.disassembly import Instruction

BANKS = 0xFF << 12
# The order of their bits in MODE.
_RESULT, _FIRST, _SECOND, _THIRD = range(4)
_VGPRS = re.compile(r"(?<![a-z_])v(?:\d+|\[\d+:\d+])")
_TWO_RESULTS = re.compile("_co_|div_scale")
_LDS_RESULT = re.compile("load|_rtn|permute|swizzle|append|consume")


def banks_of_msb(immediate: int) -> int:
    """`s_set_vgpr_msb` has the result's bank last, and MODE has it first."""
    return ((immediate & 0x3F) << 2 | immediate >> 6 & 3) << 12


def with_banks(instruction: Instruction, mode: int) -> Instruction:
    """The instruction, with the numbers of the registers that it really uses."""
    if not mode & BANKS or instruction.lanes != 32:
        return instruction
    operands = list(instruction.operands)
    for position, field in zip(range(len(operands)), _fields(instruction), strict=False):
        operands[position] = _moved(operands[position], 256 * (mode >> 12 + 2 * field & 3))
    return dataclasses.replace(instruction, operands=operands)


def _moved(text: str, distance: int) -> str:
    def move(registers: re.Match[str]) -> str:
        return re.sub(r"\d+", lambda number: str(int(number[0]) + distance), registers[0])

    return _VGPRS.sub(move, text)


def _fields(instruction: Instruction) -> list[int]:
    """The field of each operand. The scales of a WMMA, which come last, have none."""
    name, sources = instruction.mnemonic, [_FIRST, _SECOND, _THIRD]
    if name.startswith("v_"):
        results = 0 if name.startswith("v_cmpx") else 2 if _TWO_RESULTS.search(name) else 1
    elif "store_addtid" in name:
        return [_SECOND]
    elif name.startswith("ds_"):
        results = bool(_LDS_RESULT.search(name))
    else:
        returns = "RETURN" in instruction.modifiers.get("th", "")
        results = returns or "load" in name or name.startswith("buffer_")
    return [_RESULT] * results + sources
