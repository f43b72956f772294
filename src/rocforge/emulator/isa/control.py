"""Branches, calls and the end of a wave. `TABLE` also has the rest of what steers a wave."""

import re

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import barrier_ops, hardware_registers, waits
from rocforge.emulator.isa.emitter import Emitter, Exit
from rocforge.emulator.isa.operands import read, write
from rocforge.emulator.isa.table import Special, Table
from rocforge.emulator.isa.values import Value, constant, sign_extend
from rocforge.emulator.native.interface import Slot
from rocforge.gpu.faults import Fault, FaultKind, left_the_code, unsupported

_DEBUG_TRAP = 3


def branch_distance(operand: str) -> int:
    return 4 * sign_extend(int(operand, 0), 16)


def _branch(slot: Slot, if_zero: bool) -> Special:
    def translate(instruction: Instruction, e: Emitter) -> None:
        width = e.lanes // 32 if slot in (Slot.VCC, Slot.EXEC) else 1
        distance = branch_distance(instruction.operands[-1])
        e.result.exit = Exit("branch", e.reading(slot, width), width, distance, if_zero)

    return Special(translate)


def _next_address(instruction: Instruction, e: Emitter) -> Value:
    return constant(e.absolute(instruction.address + instruction.size), "u64")


def _get_pc(instruction: Instruction, e: Emitter) -> None:
    write(e, instruction.operands[0], "u64", _next_address(instruction, e))


def _set_pc(instruction: Instruction, e: Emitter) -> None:
    e.result.exit = Exit("jump", e.copy(read(e, instruction.operands[-1], "u64")), 2)


def _add_pc(instruction: Instruction, e: Emitter) -> None:
    (operand,) = instruction.operands
    message = "s_add_pc_i64 is broken on gfx1250, and can end in a page fault"
    e.notice(Fault(FaultKind.ERRATUM, message, "branch with s_get_pc_i64 and s_set_pc_i64"))
    # A literal of one dword is signed, though the listing does not show it so.
    t = "i32" if instruction.size == 8 and re.match(r"0x|lit\(", operand) else "u64"
    e.result.exit = Exit("jump", e.copy(_next_address(instruction, e) + read(e, operand, t)), 2)


def _swap_pc(instruction: Instruction, e: Emitter) -> None:
    _set_pc(instruction, e)
    _get_pc(instruction, e)


def _call(instruction: Instruction, e: Emitter) -> None:
    _branch(Slot.ZERO, if_zero=True).translate(instruction, e)
    _get_pc(instruction, e)


def _end_program(instruction: Instruction, e: Emitter) -> None:
    e.result.exit = Exit("end")


def _trap(instruction: Instruction, e: Emitter) -> None:
    if int(instruction.operands[0], 0) != _DEBUG_TRAP:  # with no debugger, that does nothing
        hint = "look for a failed assertion, or a call of abort or __builtin_trap"
        raise Fault(FaultKind.TRAP, "the kernel stopped itself with a trap", hint)


def _not_code(instruction: Instruction, e: Emitter) -> None:
    hint = "look for a function that does not return, or for undefined behaviour in the source"
    raise left_the_code(hint)


def _undecodable(instruction: Instruction, e: Emitter) -> None:
    raise unsupported(f"the word {instruction.operands[0]}, which llvm-objdump cannot decode")


TABLE: Table = {
    **barrier_ops.TABLE,
    **hardware_registers.TABLE,
    **waits.TABLE,
    "s_branch": _branch(Slot.ZERO, if_zero=True),
    "s_cbranch_scc0": _branch(Slot.SCC, if_zero=True),
    "s_cbranch_scc1": _branch(Slot.SCC, if_zero=False),
    "s_cbranch_vccz": _branch(Slot.VCC, if_zero=True),
    "s_cbranch_vccnz": _branch(Slot.VCC, if_zero=False),
    "s_cbranch_execz": _branch(Slot.EXEC, if_zero=True),
    "s_cbranch_execnz": _branch(Slot.EXEC, if_zero=False),
    **dict.fromkeys(("s_get_pc_i64", "s_getpc_b64"), Special(_get_pc)),
    **dict.fromkeys(("s_set_pc_i64", "s_setpc_b64"), Special(_set_pc)),
    **dict.fromkeys(("s_swap_pc_i64", "s_swappc_b64"), Special(_swap_pc)),
    **dict.fromkeys(("s_call_i64", "s_call_b64"), Special(_call)),
    "s_add_pc_i64": Special(_add_pc),
    "s_endpgm": Special(_end_program),
    "s_trap": Special(_trap),
    "s_code_end": Special(_not_code),
    ".long": Special(_undecodable),
}
