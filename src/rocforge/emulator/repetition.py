"""Notices that some waves are back in an earlier state, and so will go round for ever."""

from collections.abc import Sequence

from rocforge.emulator.wave import Wave, Workgroup

_FIRST_SNAPSHOT = 8


class RepetitionCheck:
    """Brent's algorithm: each round is compared with a snapshot, taken at every power of two."""

    def __init__(self, cluster: Sequence[Workgroup]) -> None:
        self._cluster = cluster
        self._memory = cluster[0].memory
        self._rounds = 0
        self._next_snapshot = _FIRST_SNAPSHOT
        self._outline: object = None
        self._contents: object = None
        self._global_loads = self._lds_loads = 0

    def has_repeated(self, waves: Sequence[Wave]) -> bool:
        """Call this after each round of turns."""
        self._rounds += 1
        if self._rounds < _FIRST_SNAPSHOT:
            return False
        outline = self._memory.stores, [(wave.pc, wave.scc, wave.sgpr[:]) for wave in waves]
        if outline == self._outline:
            # Most kernels never get this far, and so never pay for a copy of their registers.
            contents = self._copy_contents(waves)
            if contents == self._contents:
                return True
            self._contents = self._contents or contents
        if self._rounds == self._next_snapshot:
            self._next_snapshot *= 2
            self._outline, self._contents = outline, None
            self._global_loads, self._lds_loads = self._memory.loads, self._count_lds_loads()
        return False

    @property
    def polls_global_memory(self) -> bool:
        return self._memory.loads > self._global_loads

    @property
    def polls_lds(self) -> bool:
        return self._count_lds_loads() > self._lds_loads

    def _count_lds_loads(self) -> int:
        return sum(workgroup.lds.loads for workgroup in self._cluster)

    def _copy_contents(self, waves: Sequence[Wave]) -> list[object]:
        contents: list[object] = [
            (group.lds.data.tobytes(), group.clock, repr(group.named_barriers))
            for group in self._cluster
        ]
        for wave in waves:
            barrier = wave.workgroup.barrier
            lead = (
                barrier.signals[wave.number] - barrier.rounds,
                wave.barrier_waits - barrier.rounds,
            )
            in_flight = len(wave.tensor_transfers), len(wave.lane_transfers)
            contents.append((wave.vgpr.tobytes(), wave.scratch.data.tobytes(), lead, in_flight))
        return contents
