"""Waits, cache instructions, and the hints that an emulator has no use for."""

import re

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import CACHE_POLICY
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.table import Special, Table
from rocforge.emulator.native.interface import Code, Counter, Fence, Wait
from rocforge.gpu.faults import Fault, FaultKind

_HINTS = (
    *("s_wait_xcnt", "s_nop", "v_nop", "s_clause", "s_setprio", "s_setprio_inc_wg", "s_version"),
    *("s_wakeup", "s_wakeup_barrier", "s_incperflevel", "s_decperflevel", "v_pipeflush"),
    *("s_ttracedata", "s_ttracedata_imm", "s_dcache_inv", "s_icache_inv", "s_dcache_wb"),
    *("global_prefetch_b8", "flat_prefetch_b8", "s_buffer_prefetch_data", "ds_nop"),
    *(f"s_prefetch_{what}{how}" for what in ("inst", "data") for how in ("", "_pc_rel")),
)
# The listing shows the fields of these as a list that reads like modifiers.
_DELAY_FIELDS = (
    *("|", "instskip", "instid1", "depctr_hold_cnt", "depctr_sa_sdst", "depctr_va_vdst"),
    *("depctr_va_sdst", "depctr_va_ssrc", "depctr_va_vcc", "depctr_vm_vsrc"),
)
_FOR_EVER = 1 << 15


def ignore(instruction: Instruction, e: Emitter) -> None:
    pass


def _sleep(instruction: Instruction, e: Emitter) -> None:
    if instruction.mnemonic == "s_monitor_sleep" and int(instruction.operands[0], 0) & _FOR_EVER:
        message = "s_monitor_sleep has no time limit, and so may never wake"
        e.notice(Fault(FaultKind.ERRATUM, message, "clear bit 15, and give it a duration"))
    e.operate(Code.SLEEP)


def _wait(*counters: Counter) -> Special:
    def translate(instruction: Instruction, e: Emitter) -> None:
        keep = int(instruction.operands[0], 0) if instruction.operands else 0
        for counter in counters:
            e.operate(Code.WAIT, Wait(counter=counter, keep=keep))

    return Special(translate)


def _wait_with_dscnt(counter: Counter) -> Special:
    def translate(instruction: Instruction, e: Emitter) -> None:
        counts = int(instruction.operands[0], 0)
        e.operate(Code.WAIT, Wait(counter=counter, keep=counts >> 8 & 0x3F))
        e.operate(Code.WAIT, Wait(counter=Counter.DS, keep=counts & 0x3F))

    return Special(translate)


def _wait_gfx950(instruction: Instruction, e: Emitter) -> None:
    counted = {"vmcnt": [Counter.LOAD], "lgkmcnt": [Counter.DS, Counter.KM], "expcnt": []}
    for name, keep in re.findall(r"(\w+)\((\d+)\)", instruction.text):
        for counter in counted[name]:
            e.operate(Code.WAIT, Wait(counter=counter, keep=int(keep)))


def _cache(counter: Counter, invalidates: bool, writes_back: bool) -> Special:
    """Within the workgroup's own scope, neither does anything."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        reaches = bool(instruction.modifiers.keys() & {"scope", "sc1"})
        effects = {"invalidates": invalidates and reaches, "writes_back": writes_back and reaches}
        is_for_device = instruction.modifiers.get("scope") in ("SCOPE_DEV", "SCOPE_SYS")
        e.operate(Code.FENCE, Fence(counter=counter, is_for_device=is_for_device, **effects))

    return Special(translate, CACHE_POLICY)


TABLE: Table = {
    **dict.fromkeys(_HINTS, Special(ignore, (*CACHE_POLICY, "offset", "scale_offset"))),
    **dict.fromkeys(("s_delay_alu", "s_wait_alu"), Special(ignore, _DELAY_FIELDS)),
    **dict.fromkeys(("s_sleep", "s_sleep_var", "s_monitor_sleep"), Special(_sleep)),
    "s_wait_loadcnt": _wait(Counter.LOAD),
    "s_wait_storecnt": _wait(Counter.STORE),
    "s_wait_dscnt": _wait(Counter.DS),
    "s_wait_kmcnt": _wait(Counter.KM),
    "s_wait_loadcnt_dscnt": _wait_with_dscnt(Counter.LOAD),
    "s_wait_storecnt_dscnt": _wait_with_dscnt(Counter.STORE),
    "s_wait_tensorcnt": _wait(Counter.TENSOR),
    "s_wait_asynccnt": _wait(Counter.ASYNC_LOAD, Counter.ASYNC_STORE),
    "s_wait_idle": _wait(*Counter),
    "s_waitcnt": Special(_wait_gfx950, ("expcnt", "lgkmcnt")),
    "global_inv": _cache(Counter.LOAD, invalidates=True, writes_back=False),
    "global_wb": _cache(Counter.STORE, invalidates=False, writes_back=True),
    "global_wbinv": _cache(Counter.STORE, invalidates=True, writes_back=True),
    # gfx950
    "buffer_inv": _cache(Counter.LOAD, invalidates=True, writes_back=False),
    "buffer_wbl2": _cache(Counter.LOAD, invalidates=False, writes_back=False),
}
