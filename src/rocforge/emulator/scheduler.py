"""Runs workgroups one after another and their waves in turns, until all end or none can go on."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import decoding
from rocforge.emulator.isa.table import Execute
from rocforge.emulator.repetition import RepetitionCheck
from rocforge.emulator.wave import Wave, Workgroup
from rocforge.gpu.faults import Fault, FaultKind, Site, left_the_code, unsupported

Cluster = Sequence[Workgroup]

# A wave that polls memory must let the others run.
_STEPS_A_TURN = 500
# As on a GPU, only so many waves can wait for a workgroup that has yet to start.
_MAX_PARKED_WAVES = 1024


class Program(dict[int, tuple[Execute, int]]):
    """Each instruction and the address after it. Dead code is never decoded."""

    def __init__(self, instructions: Mapping[int, Instruction]) -> None:
        self.instructions = instructions

    def __missing__(self, address: int) -> tuple[Execute, int]:
        instruction = self.instructions.get(address)
        if instruction is None:
            raise left_the_code("look for a call through a bad pointer")
        try:
            self[address] = decoding.decode(instruction), address + instruction.size
        except (ValueError, LookupError) as error:
            raise unsupported(f"this form of {instruction.mnemonic}") from error
        return self[address]


class Scheduler:
    """`step_limit` bounds a workgroup's instructions, and those of the parked ones together."""

    def __init__(self, program: Program, step_limit: int) -> None:
        self.steps = 0
        self._program = program
        self._step_limit = step_limit
        self._deadline = self._last_end = 0
        # Those that only poll global memory, and so may need one that has yet to start.
        self._parked: deque[Cluster] = deque()

    def run(self, clusters: Iterable[Cluster]) -> None:
        for cluster in clusters:
            most_parked = _MAX_PARKED_WAVES // len(_live_waves(cluster))
            self._run_or_park(cluster)
            self._resume(keep=most_parked)
        self._resume(keep=0)

    def _resume(self, keep: int) -> None:
        parked, tries_in_vain = self._parked, 0
        while len(parked) > keep:
            memory = parked[0][0].memory
            before = len(parked), memory.stores
            self._run_or_park(parked.popleft())
            tries_in_vain = tries_in_vain + 1 if (len(parked), memory.stores) == before else 0
            if parked and tries_in_vain == len(parked):
                raise self._hung(parked[0], _endless_polling())

    def _run_or_park(self, cluster: Cluster) -> None:
        self._deadline = self.steps + self._step_limit
        repetition, waves = RepetitionCheck(cluster), _live_waves(cluster)
        while waves:
            self._run_round(cluster, waves)
            waves = [wave for wave in waves if not wave.has_ended]
            if waves and repetition.has_repeated(waves):
                if not repetition.polls_global_memory:
                    raise self._hung(cluster, _endless_loop(repetition.polls_lds))
                self._parked.append(cluster)
                if self.steps - self._last_end > self._step_limit:
                    raise self._hung(self._parked[0], _endless_polling())
                return
        self._last_end = self.steps

    def _run_round(self, cluster: Cluster, waves: Sequence[Wave]) -> None:
        steps_before = self.steps
        for wave in waves:
            if wave.try_resume and not wave.try_resume(wave):
                continue
            wave.try_resume = None
            self._take_turn(wave)
            if self.steps > self._deadline:
                message = f"the workgroup ran more than {self._step_limit} instructions"
                hint = "look for a loop that never ends, or raise --step-limit"
                raise self._at(wave, Fault(FaultKind.STEP_LIMIT, message, hint))
        if self.steps == steps_before:
            message = "every wave is waiting at a barrier"
            hint = "each wave must signal a barrier before it waits for it"
            raise self._hung(cluster, Fault(FaultKind.DEADLOCK, message, hint))

    def _take_turn(self, wave: Wave) -> None:
        program, address, steps = self._program, wave.pc, 0
        try:
            while steps < _STEPS_A_TURN and not wave.try_resume:
                address = wave.pc
                execute, wave.pc = program[address]
                execute(wave)
                steps += 1
        except Fault as fault:
            wave.last_pc = address
            self._at(wave, fault)
            raise
        wave.last_pc = address
        self.steps += steps

    def _hung(self, cluster: Cluster, fault: Fault) -> Fault:
        """Blames a wave that is running, if there is one, as the others wait for it."""
        waves = _live_waves(cluster)
        running = (wave for wave in waves if not wave.try_resume or wave.try_resume(wave))
        return self._at(next(running, waves[0]), fault)

    def _at(self, wave: Wave, fault: Fault) -> Fault:
        instruction = self._program.instructions.get(wave.last_pc)
        text = instruction.text if instruction else "(no instruction)"
        fault.site = Site(wave.workgroup.id, wave.number, wave.last_pc, text)
        return fault


def _live_waves(cluster: Cluster) -> list[Wave]:
    return [wave for workgroup in cluster for wave in workgroup.waves if not wave.has_ended]


def _endless_loop(polls_lds: bool) -> Fault:
    if polls_lds:
        return Fault(
            FaultKind.DEADLOCK,
            "the workgroup polls LDS, and no wave or transfer is left to change it",
            "check an LDS barrier's count and phase; a null descriptor does not arrive at it",
        )
    return Fault(
        FaultKind.STEP_LIMIT,
        "the workgroup is in a loop that changes nothing, and would pass any step limit",
        "check the loop's condition and its step",
    )


def _endless_polling() -> Fault:
    return Fault(
        FaultKind.STEP_LIMIT,
        "the workgroup keeps polling global memory, and nothing has changed it",
        "check that what it waits for is written; if many workgroups meet, raise --step-limit",
    )
