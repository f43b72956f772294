"""The shape that all vector arithmetic shares: read the sources, compute, write the results."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import data_type, limits
from rocforge.emulator.isa.dpp import DPP_MODIFIERS, Dpp
from rocforge.emulator.isa.encodings import SDWA_MODIFIERS, Encoding, Sdwa
from rocforge.emulator.isa.operands import Read, vector_reader, vector_writer
from rocforge.emulator.isa.table import Execute, Function, parse_signature
from rocforge.emulator.wave import Lanes, Wave
from rocforge.gpu.chips import GFX950

Compute = Callable[[Wave], Any]
Commit = Callable[[Wave, Any], None]

_OUTPUT_SCALES = ("mul", "div")


@dataclass(frozen=True)
class VectorOp:
    """`function` takes an array for each source, then the value of each of the `fields`.

    It returns an array, or a tuple of them if there are several results, and writing one converts
    it to the result's type. The result `exec` and the sources `vcc`, `lane` and `old`, which is the
    destination's value, have no operand. An integer instruction that `saturates` takes `clamp`.
    """

    signature: str
    function: Function
    fields: Sequence[str] = ()
    saturates: bool = False

    @property
    def modifiers(self) -> Collection[str]:
        outputs = ["clamp"] if self.saturates else []
        if self._is_float:
            outputs = ["clamp", *_OUTPUT_SCALES]
        return (*self.fields, *outputs, "op_sel", *DPP_MODIFIERS, *SDWA_MODIFIERS)

    def decode(self, instruction: Instruction) -> Execute:
        encoding = _encoding_of(instruction)
        function, readers = self.bind(instruction), self._readers(encoding)
        commit = self.decode_commit(encoding)
        # Most of a kernel's time goes here, so the usual numbers of sources get no loop.
        match readers:
            case [a]:
                return encoding.wrap(lambda wave: commit(wave, function(a(wave))))
            case [a, b]:
                return encoding.wrap(lambda wave: commit(wave, function(a(wave), b(wave))))
            case [a, b, c]:
                return encoding.wrap(lambda wave: commit(wave, function(a(wave), b(wave), c(wave))))
        return encoding.wrap(lambda wave: commit(wave, function(*[r(wave) for r in readers])))

    def decode_compute(self, encoding: Encoding) -> Compute:
        function, readers = self.bind(encoding.instruction), self._readers(encoding)
        return lambda wave: function(*[read(wave) for read in readers])

    def decode_commit(self, encoding: Encoding) -> Commit:
        results, _ = parse_signature(self.signature)
        instruction = encoding.instruction
        if results == ["exec"] and instruction.chip == GFX950:
            return _also_exec(vector_writer(instruction.operands[0], "mask"))
        if results == ["exec"]:
            return vector_writer("exec_lo", "mask")
        writers = list(map(encoding.result, instruction.operands, results))

        def commit(wave: Wave, values: Sequence[Lanes]) -> None:
            for write, lanes in zip(writers, values, strict=True):
                write(wave, lanes)

        return commit if len(writers) > 1 else writers[0]

    def bind(self, instruction: Instruction) -> Function:
        """`function`, with the instruction's fields and output modifiers applied."""
        function, modifiers = self.function, instruction.modifiers
        if self.fields:
            function = _with_fields(function, [instruction.number(name) for name in self.fields])
        if not modifiers.keys() & {"clamp", *_OUTPUT_SCALES}:
            return function
        result = self.signature.split()[0]
        if not self._is_float:
            return _saturated(function, *limits(result))
        scale = (instruction.number("mul") or 1) / (instruction.number("div") or 1)
        return _scaled(function, result, scale, "clamp" in modifiers)

    @property
    def _is_float(self) -> bool:
        """Where an fp8 is involved, the bit for `clamp` selects another format."""
        results, _ = parse_signature(self.signature)
        if len(results) > 1 or results[0] in ("mask", "exec") or "fp8" in self.signature:
            return False
        return data_type(results[0]).is_float

    def _readers(self, encoding: Encoding) -> list[Read]:
        results, sources = parse_signature(self.signature)
        instruction = encoding.instruction
        hides_result = results == ["exec"] and instruction.chip != GFX950
        operands = enumerate(instruction.operands[0 if hides_result else len(results) :])
        lane = np.arange(instruction.lanes, dtype=np.uint32)

        def reader(name: str) -> Read:
            if name == "old":
                return encoding.old(instruction.operands[0], results[0])
            if name == "vcc":
                return vector_reader("vcc", "mask")
            if name == "lane":
                return lambda wave: lane
            return encoding.source(*next(operands), name)

        return [reader(name) for name in sources]


def _encoding_of(instruction: Instruction) -> Encoding:
    if instruction.mnemonic.endswith("_dpp"):
        return Dpp(instruction)
    return Sdwa(instruction) if instruction.mnemonic.endswith("_sdwa") else Encoding(instruction)


def _also_exec(write: Commit) -> Commit:
    write_exec = vector_writer("exec", "mask")

    def commit(wave: Wave, flags: Lanes) -> None:
        write(wave, flags)
        write_exec(wave, flags)

    return commit


def _with_fields(function: Function, values: list[int]) -> Function:
    return lambda *sources: function(*sources, *values)


def _saturated(function: Function, low: int, high: int) -> Function:
    def compute(*sources: Lanes) -> Any:
        exact = function(*(lanes.astype(object) for lanes in sources))
        first, *rest = exact if isinstance(exact, tuple) else (exact,)
        held = first.clip(low, high).astype(np.int64 if low else np.uint64)
        return (held, *rest) if rest else held

    return compute


def _scaled(function: Function, result: str, scale: float, clamps: bool) -> Function:
    kind = data_type(result)

    def compute(*sources: Lanes) -> Lanes:
        values: Lanes = function(*sources)
        if scale != 1:
            values = kind.decode(kind.encode(values)) * scale
        return np.where(values > 0, np.minimum(values, 1), 0) if clamps else values

    return compute
