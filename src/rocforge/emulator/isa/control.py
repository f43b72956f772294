"""Branches, barriers, hardware registers, and the hints that an emulator has no use for."""

import re
from collections.abc import Callable

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.faults import unsupported
from rocforge.emulator.isa.operands import scalar_writer, sign_extend
from rocforge.emulator.isa.table import CACHE_MODIFIERS, Execute, Special, Table
from rocforge.emulator.wave import EXEC, VCC, Wave

_WORKGROUP_BARRIER = -1
# Memory replay and instruction scheduling. The rest of the mode changes arithmetic.
_HARMLESS_SETTINGS = re.compile(r"hwreg\((HW_REG_WAVE_MODE, 25, 1|HW_REG_WAVE_SCHED_MODE.*)\)")

# Ordinary memory accesses finish at once here, and there are no caches.
_COUNTERS = ("loadcnt", "storecnt", "dscnt", "kmcnt", "xcnt", "loadcnt_dscnt", "storecnt_dscnt")
_HINTS = (
    *(f"s_wait_{counter}" for counter in _COUNTERS),
    *("s_nop", "v_nop", "s_clause", "s_sleep", "s_setprio"),
    *("global_wb", "global_inv", "global_prefetch_b8"),
)
# The listing shows the fields of these as a list that reads like modifiers.
_DELAY_FIELDS = (
    *("|", "instskip", "instid1", "depctr_hold_cnt", "depctr_sa_sdst", "depctr_va_vdst"),
    *("depctr_va_sdst", "depctr_va_ssrc", "depctr_va_vcc", "depctr_vm_vsrc"),
)


def _ignore(instruction: Instruction) -> Execute:
    return lambda wave: None


def _branch(is_taken: Callable[[Wave], bool]) -> Special:
    def decode(instruction: Instruction) -> Execute:
        distance = 4 * sign_extend(int(instruction.operands[0], 0), 16)

        def execute(wave: Wave) -> None:
            if is_taken(wave):
                wave.pc += distance

        return execute

    return Special(decode)


def _end(wave: Wave) -> None:
    wave.finish_transfers()
    wave.has_ended = True


def _signal(wave: Wave) -> None:
    wave.barrier_signals += 1


def _wait(wave: Wave) -> None:
    wave.barrier_waits += 1
    wave.try_resume = _have_all_signalled


def _have_all_signalled(wave: Wave) -> bool:
    return all(
        other.has_ended or other.barrier_signals >= wave.barrier_waits
        for other in wave.workgroup.waves
    )


def _barrier(execute: Execute) -> Special:
    def decode(instruction: Instruction) -> Execute:
        barrier = instruction.operands[0]
        if barrier == "m0" or sign_extend(int(barrier, 0), 16) != _WORKGROUP_BARRIER:
            raise unsupported(f"barrier {barrier}, only the workgroup's")
        return execute

    return Special(decode)


def _get_register(instruction: Instruction) -> Execute:
    destination, register = instruction.operands
    if not register.startswith("hwreg(HW_REG_IB_STS2"):
        raise unsupported(f"reading {register}")
    write = scalar_writer(destination, "u32")
    return lambda wave: write(wave, 0)  # not in a cluster


def _set_register(instruction: Instruction) -> Execute:
    if not _HARMLESS_SETTINGS.fullmatch(instruction.operands[0]):
        raise unsupported(f"setting {instruction.operands[0]}")
    return _ignore(instruction)


def _send_message(instruction: Instruction) -> Execute:
    if instruction.operands != ["sendmsg(MSG_DEALLOC_VGPRS)"]:
        raise unsupported(instruction.operands[0])
    return _ignore(instruction)


TABLE: Table = {
    **dict.fromkeys(_HINTS, Special(_ignore, (*CACHE_MODIFIERS, "offset"))),
    "s_delay_alu": Special(_ignore, _DELAY_FIELDS),
    "s_wait_alu": Special(_ignore, _DELAY_FIELDS),
    "s_branch": _branch(lambda wave: True),
    "s_cbranch_scc0": _branch(lambda wave: not wave.scc),
    "s_cbranch_scc1": _branch(lambda wave: wave.scc),
    "s_cbranch_vccz": _branch(lambda wave: wave.sgpr[VCC] == 0),
    "s_cbranch_vccnz": _branch(lambda wave: wave.sgpr[VCC] != 0),
    "s_cbranch_execz": _branch(lambda wave: wave.sgpr[EXEC] == 0),
    "s_cbranch_execnz": _branch(lambda wave: wave.sgpr[EXEC] != 0),
    "s_endpgm": Special(lambda instruction: _end),
    "s_barrier_signal": _barrier(_signal),
    "s_barrier_wait": _barrier(_wait),
    "s_getreg_b32": Special(_get_register),
    "s_setreg_imm32_b32": Special(_set_register),
    "s_sendmsg": Special(_send_message),
}
