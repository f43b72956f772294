"""The shape that all vector arithmetic shares: read the sources, compute, write the results."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.operands import vector_reader, vector_writer
from rocforge.emulator.isa.table import Execute, Function, parse_signature
from rocforge.emulator.wave import Lanes, Wave


@dataclass(frozen=True)
class VectorOp:
    """`function` takes an array for each source, then the value of each modifier.

    It returns an array, or a tuple of them if there are several results. The result `exec` and
    the source `old`, the destination's value, have no operand of their own.
    """

    signature: str
    function: Function
    modifiers: Collection[str] = ()

    def decode(self, instruction: Instruction) -> Execute:
        compute, commit = self.decode_compute(instruction), self.decode_commit(instruction)
        return lambda wave: commit(wave, compute(wave))

    def decode_compute(self, instruction: Instruction) -> Callable[[Wave], Sequence[Lanes]]:
        results, sources = parse_signature(self.signature)
        operands = iter(instruction.operands[len(results) - results.count("exec") :])
        readers = [
            vector_reader(instruction.operands[0], results[0])
            if name == "old"
            else vector_reader(next(operands), name)
            for name in sources
        ]
        constants = [instruction.number(name) for name in self.modifiers]
        function, is_single = self.function, len(results) == 1

        def compute(wave: Wave) -> Sequence[Lanes]:
            values = function(*[read(wave) for read in readers], *constants)
            return (values,) if is_single else tuple(values)

        return compute

    def decode_commit(self, instruction: Instruction) -> Callable[[Wave, Sequence[Lanes]], None]:
        results, _ = parse_signature(self.signature)
        writers = [
            vector_writer("exec_lo", "mask") if name == "exec" else vector_writer(operand, name)
            for name, operand in zip(results, instruction.operands, strict=False)
        ]

        def commit(wave: Wave, values: Sequence[Lanes]) -> None:
            for write, lanes in zip(writers, values, strict=True):
                write(wave, lanes)

        return commit
