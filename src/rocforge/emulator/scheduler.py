"""Runs the waves of a workgroup in turns, until all have ended or none can go on."""

from collections.abc import Mapping

from rocforge.emulator import isa
from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.faults import Fault, FaultKind, Site
from rocforge.emulator.isa.table import Execute
from rocforge.emulator.wave import Wave, Workgroup

# A wave that polls memory must let the others run.
_STEPS_A_TURN = 1000


class Scheduler:
    """`step_limit` is the number of wave-instructions after which a workgroup counts as hung."""

    def __init__(self, instructions: Mapping[int, Instruction], step_limit: int) -> None:
        self.steps = 0
        self._instructions = instructions
        self._step_limit = step_limit
        self._decoded: dict[int, tuple[Execute, int]] = {}

    def run(self, workgroup: Workgroup) -> None:
        deadline = self.steps + self._step_limit
        while waves := [wave for wave in workgroup.waves if not wave.has_ended]:
            steps_before = self.steps
            for wave in waves:
                if wave.try_resume and not wave.try_resume(wave):
                    continue
                wave.try_resume = None
                self._take_turn(wave)
                if self.steps > deadline:
                    message = f"the workgroup ran more than {self._step_limit} instructions"
                    hint = "look for a loop that never ends"
                    raise self._at(wave, Fault(FaultKind.STEP_LIMIT, message, hint))
            if self.steps == steps_before:
                message = "every wave is waiting at a barrier"
                hint = "each wave must signal a barrier before it waits for it"
                raise self._at(waves[0], Fault(FaultKind.DEADLOCK, message, hint))

    def _take_turn(self, wave: Wave) -> None:
        decoded = self._decoded
        try:
            for _ in range(_STEPS_A_TURN):
                wave.last_pc = address = wave.pc
                execute, wave.pc = decoded.get(address) or self._decode(address)
                execute(wave)
                self.steps += 1
                if wave.try_resume or wave.has_ended:
                    break
        except Fault as fault:
            self._at(wave, fault)
            raise

    def _decode(self, address: int) -> tuple[Execute, int]:
        """Decoding waits until an instruction is reached, so dead code may hold anything."""
        instruction = self._instructions.get(address)
        if instruction is None:
            raise Fault(FaultKind.OUT_OF_BOUNDS, "execution has left the kernel's code")
        self._decoded[address] = isa.decode(instruction), address + instruction.size
        return self._decoded[address]

    def _at(self, wave: Wave, fault: Fault) -> Fault:
        instruction = self._instructions.get(wave.last_pc)
        text = instruction.text if instruction else "(no instruction)"
        fault.site = Site(wave.workgroup.id, wave.number, wave.last_pc, text)
        return fault
