"""The barrier instructions: for the workgroup, for the cluster, and for the named barriers."""

from collections.abc import Callable

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.operands import sign_extend
from rocforge.emulator.isa.table import Execute, Special, Table
from rocforge.emulator.wave import M0, Wave
from rocforge.gpu.faults import unsupported

_WORKGROUP, _CLUSTER, _NO_BARRIER = -1, -3, 0


def _barrier(action: Callable[[Wave, int, int], None]) -> Special:
    """`action` takes the barrier's id and a count of members, which only M0 can supply."""

    def decode(instruction: Instruction) -> Execute:
        (operand,) = instruction.operands
        if operand == "m0":
            return lambda wave: action(wave, wave.sgpr[M0] & 0x1F, wave.sgpr[M0] >> 16 & 0x7F)
        barrier = sign_extend(int(operand, 0), 16)
        if barrier < 0 and barrier not in (_WORKGROUP, _CLUSTER):
            raise unsupported(f"barrier {barrier}, which is the trap handler's")
        return lambda wave: action(wave, barrier, 0)

    return Special(decode)


def _arrive(wave: Wave, barrier: int, members: int) -> bool:
    """Whether the wave is the first to signal."""
    workgroup = wave.workgroup
    if barrier == _WORKGROUP:
        return workgroup.barrier.signal(wave.number)
    if barrier == _CLUSTER:
        cluster = workgroup.cluster_barrier
        return cluster is not None and cluster.signal(workgroup.number_in_cluster)
    named = workgroup.named_barriers[barrier]
    named.members = members or named.members
    return named.signal()


def _signal(wave: Wave, barrier: int, members: int) -> None:
    _arrive(wave, barrier, members)


def _signal_and_ask(wave: Wave, barrier: int, members: int) -> None:
    wave.scc = _arrive(wave, barrier, members)


def _wait(wave: Wave, barrier: int, members: int) -> None:
    if barrier == _WORKGROUP:
        wave.barrier_waits += 1
        wave.try_resume = lambda wave: wave.workgroup.barrier.rounds >= wave.barrier_waits
    elif barrier == _CLUSTER:
        if cluster := wave.workgroup.cluster_barrier:
            wave.cluster_waits += 1
            wave.try_resume = lambda wave: cluster.rounds >= wave.cluster_waits
    else:  # any other id means the barrier that the wave has joined
        wave.try_resume = _take_release


def _take_release(wave: Wave) -> bool:
    if named := wave.named_barrier:
        if wave.number not in named.released:
            return False
        named.released.remove(wave.number)
    return True


def _initialize(wave: Wave, barrier: int, members: int) -> None:
    named = wave.workgroup.named_barriers[barrier]
    named.members, named.signals = members or wave.sgpr[M0] >> 16 & 0x7F, 0


def _join(wave: Wave, barrier: int, members: int) -> None:
    if old := wave.named_barrier:
        old.joined.discard(wave.number)
        old.released.discard(wave.number)
    wave.named_barrier = None
    if barrier != _NO_BARRIER:
        wave.named_barrier = wave.workgroup.named_barriers[barrier]
        wave.named_barrier.joined.add(wave.number)


def _leave(wave: Wave) -> None:
    if named := wave.named_barrier:
        _join(wave, _NO_BARRIER, 0)
        named.leave()
        wave.scc = named.members == 0


def _signal_and_wait(wave: Wave) -> None:
    _signal(wave, _WORKGROUP, 0)
    _wait(wave, _WORKGROUP, 0)


TABLE: Table = {
    "s_barrier_signal": _barrier(_signal),
    "s_barrier_signal_isfirst": _barrier(_signal_and_ask),
    "s_barrier_wait": _barrier(_wait),
    "s_barrier_init": _barrier(_initialize),
    "s_barrier_join": _barrier(_join),
    "s_barrier_leave": Special(lambda _: _leave),
    "s_barrier": Special(lambda _: _signal_and_wait),
}
