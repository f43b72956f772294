"""Branches, calls and the end of a wave. `TABLE` also has the rest of what steers a wave."""

import re
from collections.abc import Callable

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import barrier_ops, hardware_registers, waits
from rocforge.emulator.isa.operands import scalar_reader, scalar_writer, sign_extend
from rocforge.emulator.isa.table import Execute, Special, Table
from rocforge.emulator.wave import Wave
from rocforge.gpu.faults import Fault, FaultKind, left_the_code, unsupported

_DEBUG_TRAP = 3


def _jump(wave: Wave, address: int) -> None:
    if wave.vgpr_msb:  # the listing applies it only to straight code
        raise unsupported("a jump while s_set_vgpr_msb is not 0")
    wave.pc = address


def _distance(operand: str) -> int:
    return 4 * sign_extend(int(operand, 0), 16)


def _branch(is_taken: Callable[[Wave], bool]) -> Special:
    def decode(instruction: Instruction) -> Execute:
        distance = _distance(instruction.operands[0])

        def execute(wave: Wave) -> None:
            if is_taken(wave):
                _jump(wave, wave.pc + distance)

        return execute

    return Special(decode)


def _get_pc(instruction: Instruction) -> Execute:
    write = scalar_writer(instruction.operands[0], "u64")
    return lambda wave: write(wave, wave.workgroup.code_address + wave.pc)


def _set_pc(instruction: Instruction) -> Execute:
    read = scalar_reader(instruction.operands[0], "u64")
    return lambda wave: _jump(wave, read(wave) - wave.workgroup.code_address)


def _add_pc(instruction: Instruction) -> Execute:
    (operand,) = instruction.operands
    # A literal of one dword is signed, though the listing does not show it so.
    bits = 32 if instruction.size == 8 and re.match(r"0x|lit\(", operand) else 64
    read = scalar_reader(operand, f"u{bits}")
    return lambda wave: _jump(wave, wave.pc + sign_extend(read(wave), bits))


def _swap_pc(instruction: Instruction) -> Execute:
    link, read = _get_pc(instruction), scalar_reader(instruction.operands[1], "u64")

    def execute(wave: Wave) -> None:
        target = read(wave) - wave.workgroup.code_address
        link(wave)
        _jump(wave, target)

    return execute


def _call(instruction: Instruction) -> Execute:
    link, distance = _get_pc(instruction), _distance(instruction.operands[1])

    def execute(wave: Wave) -> None:
        link(wave)
        _jump(wave, wave.pc + distance)

    return execute


def _end_program(instruction: Instruction) -> Execute:
    def execute(wave: Wave) -> None:
        if wave.tensor_transfers or wave.lane_transfers:
            waits.wait_until_idle(wave)
            wave.pc -= instruction.size
        else:
            _end(wave)

    return execute


def _end(wave: Wave) -> None:
    wave.has_ended = True
    wave.try_resume = lambda wave: False
    workgroup = wave.workgroup
    workgroup.barrier.leave(wave.number)
    if not workgroup.barrier.signals:
        # Without this cycle, the memory is freed at once and not by the garbage collector.
        workgroup.waves = []
        if workgroup.cluster_barrier:
            workgroup.cluster_barrier.leave(workgroup.number_in_cluster)


def _trap(instruction: Instruction) -> Execute:
    if int(instruction.operands[0], 0) == _DEBUG_TRAP:  # with no debugger, it does nothing
        return waits.ignore(instruction)
    hint = "look for a failed assertion, or a call of abort or __builtin_trap"
    raise Fault(FaultKind.TRAP, "the kernel stopped itself with a trap", hint)


def _not_code(instruction: Instruction) -> Execute:
    hint = "look for a function that does not return, or for undefined behaviour in the source"
    raise left_the_code(hint)


def _undecodable(instruction: Instruction) -> Execute:
    raise unsupported(f"the word {instruction.operands[0]}, which llvm-objdump cannot decode")


TABLE: Table = {
    **barrier_ops.TABLE,
    **hardware_registers.TABLE,
    **waits.TABLE,
    "s_branch": _branch(lambda wave: True),
    "s_cbranch_scc0": _branch(lambda wave: not wave.scc),
    "s_cbranch_scc1": _branch(lambda wave: wave.scc),
    "s_cbranch_vccz": _branch(lambda wave: wave.vcc == 0),
    "s_cbranch_vccnz": _branch(lambda wave: wave.vcc != 0),
    "s_cbranch_execz": _branch(lambda wave: wave.exec == 0),
    "s_cbranch_execnz": _branch(lambda wave: wave.exec != 0),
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
