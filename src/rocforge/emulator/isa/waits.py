"""Waits, and the hints that an emulator has no use for."""

import re
from collections.abc import Callable

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.in_flight import InFlight
from rocforge.emulator.isa.addressing import CACHE_POLICY
from rocforge.emulator.isa.table import Execute, Special, Table
from rocforge.emulator.wave import Wave

# Ordinary memory accesses finish at once here, and there are no caches.
_COUNTERS = ("loadcnt", "storecnt", "dscnt", "kmcnt", "xcnt", "loadcnt_dscnt", "storecnt_dscnt")
_HINTS = (
    *(f"s_wait_{counter}" for counter in _COUNTERS),
    *("s_nop", "v_nop", "ds_nop", "s_clause", "s_setprio", "s_setprio_inc_wg"),
    *("s_wakeup", "s_wakeup_barrier", "s_incperflevel", "s_decperflevel"),
    *("s_ttracedata", "s_ttracedata_imm"),
    *("global_wb", "global_inv", "global_wbinv", "s_dcache_inv", "s_icache_inv"),
    *("buffer_wbl2", "buffer_inv", "s_dcache_wb"),
    *("global_prefetch_b8", "flat_prefetch_b8", "s_buffer_prefetch_data"),
    *(f"s_prefetch_{what}{how}" for what in ("inst", "data") for how in ("", "_pc_rel")),
)
# The listing shows the fields of these as a list that reads like modifiers.
_DELAY_FIELDS = (
    *("|", "instskip", "instid1", "depctr_hold_cnt", "depctr_sa_sdst", "depctr_va_vdst"),
    *("depctr_va_sdst", "depctr_va_ssrc", "depctr_va_vcc", "depctr_vm_vsrc"),
)


def ignore(instruction: Instruction) -> Execute:
    return lambda wave: None


def _sleep(wave: Wave) -> None:
    wave.try_resume = lambda wave: True


def _wait_until(counter: Callable[[Wave], InFlight], keep: int) -> Execute:
    def finish(wave: Wave) -> bool:
        counter(wave).finish(keep)
        return True

    def execute(wave: Wave) -> None:
        # The other waves run first, so one that reads the data without a barrier is caught.
        if len(counter(wave)) > keep:
            wave.try_resume = finish

    return execute


def _wait(counter: Callable[[Wave], InFlight]) -> Special:
    return Special(lambda instruction: _wait_until(counter, int(instruction.operands[0], 0)))


def _wait_gfx950(instruction: Instruction) -> Execute:
    if count := re.search(r"vmcnt\((\d+)\)", instruction.text):
        return _wait_until(lambda wave: wave.lane_transfers, int(count[1]))
    return ignore(instruction)


def wait_until_idle(wave: Wave) -> None:
    wave.try_resume = _finish_everything


def _finish_everything(wave: Wave) -> bool:
    wave.tensor_transfers.finish()
    wave.lane_transfers.finish()
    return True


TABLE: Table = {
    **dict.fromkeys(_HINTS, Special(ignore, (*CACHE_POLICY, "offset", "scale_offset"))),
    **dict.fromkeys(("s_delay_alu", "s_wait_alu"), Special(ignore, _DELAY_FIELDS)),
    **dict.fromkeys(("s_sleep", "s_sleep_var", "s_monitor_sleep"), Special(lambda _: _sleep)),
    "s_wait_tensorcnt": _wait(lambda wave: wave.tensor_transfers),
    "s_wait_asynccnt": _wait(lambda wave: wave.lane_transfers),
    "s_wait_idle": Special(lambda _: wait_until_idle),
    "s_waitcnt": Special(_wait_gfx950, ("expcnt", "lgkmcnt")),
}
