"""The barrier instructions: for the workgroup, for the cluster, and for the named barriers."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.table import Special, Table
from rocforge.emulator.isa.values import constant, register, sign_extend
from rocforge.emulator.native.interface import Barrier, BarrierAction, Code, Slot
from rocforge.gpu.faults import unsupported

_WORKGROUP, _CLUSTER = -1, -3


def _barrier(*actions: BarrierAction, sets_scc: bool = False, implied: int = 0) -> Special:
    """Only M0 can supply a count of members. `implied` is the id if there is no operand."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        (operand,), m0 = instruction.operands or [str(implied)], register(Slot.M0)
        has_members = operand == "m0" or BarrierAction.INIT in actions
        members = m0 >> 16 & 0x7F if has_members else constant(0)
        if operand == "m0":
            identity = m0 & 0x1F
        else:
            barrier = sign_extend(int(operand, 0), 16)
            if barrier < 0 and barrier not in (_WORKGROUP, _CLUSTER):
                raise unsupported(f"barrier {barrier}, which is the trap handler's")
            identity = constant(barrier)
        for action in actions:
            slots = {"id": e.place(identity), "members": e.place(members)}
            e.operate(Code.BARRIER, Barrier(action=action, sets_scc=sets_scc, **slots))

    return Special(translate)


TABLE: Table = {
    "s_barrier_signal": _barrier(BarrierAction.SIGNAL),
    "s_barrier_signal_isfirst": _barrier(BarrierAction.SIGNAL, sets_scc=True),
    "s_barrier_wait": _barrier(BarrierAction.WAIT),
    "s_barrier_init": _barrier(BarrierAction.INIT),
    "s_barrier_join": _barrier(BarrierAction.JOIN),
    "s_barrier_leave": _barrier(BarrierAction.LEAVE, sets_scc=True),
    "s_barrier": _barrier(BarrierAction.SIGNAL, BarrierAction.WAIT, implied=_WORKGROUP),
}
