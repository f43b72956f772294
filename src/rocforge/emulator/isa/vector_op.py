"""The shape that all vector arithmetic shares: read the sources, compute, write the results."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import KEEPS_DENORMALS, data_type, limits
from rocforge.emulator.isa.dpp import DPP_MODIFIERS, Dpp
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.encodings import SDWA_MODIFIERS, Encoding, Sdwa
from rocforge.emulator.isa.table import Function, parse_signature
from rocforge.emulator.isa.values import Value, minimum, select
from rocforge.gpu.chips import GFX950

_OUTPUT_SCALES = ("mul", "div")


@dataclass(frozen=True)
class VectorOp:
    """`function` takes a value for each source, then that of each of the `fields`.

    It returns a value, or a tuple of them if there are several results, and writing one converts
    it to the result's type. The result `exec` and the sources `vcc`, `lane` and `old`, which is the
    destination's value, have no operand. An integer instruction that `saturates` takes `clamp`,
    and one with a result of 64 bits gives there the function that does so.
    """

    signature: str
    function: Function
    fields: Sequence[str] = ()
    saturates: bool | Function = False
    clamps_infinity: bool = False  # when the mode makes an overflow saturate

    @functools.cached_property
    def modifiers(self) -> Collection[str]:
        outputs = ["clamp"] if self.saturates else []
        if self._is_float:
            outputs = ["clamp", *_OUTPUT_SCALES]
        return {*self.fields, *outputs, "op_sel", *DPP_MODIFIERS, *SDWA_MODIFIERS}

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        encoding = _encoding_of(instruction, e)
        results, _ = parse_signature(self.signature)
        values = self.bind(instruction)(*self._sources(encoding))
        if results == ["exec"]:
            if instruction.chip == GFX950:
                encoding.write_mask(instruction.operands[0], values)
            encoding.write_mask("exec", values)
            return
        values = values if len(results) > 1 else [values]
        for text, t, value in zip(instruction.operands, results, values, strict=False):
            if t == "mask":
                encoding.write_mask(text, value)
            else:
                encoding.write(text, t, data_type(t).encode(value, e.mode, self.clamps_infinity))

    def bind(self, instruction: Instruction) -> Function:
        """`function`, with the instruction's fields and output modifiers applied."""
        function, modifiers = self.function, instruction.modifiers
        if self.fields:
            function = _with_fields(function, [instruction.number(name) for name in self.fields])
        if not modifiers.keys() & {"clamp", *_OUTPUT_SCALES}:
            return function
        result = self.signature.split()[0]
        if callable(self.saturates):
            return self.saturates
        if not self._is_float:
            return _saturated(function, *limits(result))
        scale = (instruction.number("mul") or 1) / (instruction.number("div") or 1)
        return _scaled(function, result, scale, "clamp" in modifiers)

    @functools.cached_property
    def _is_float(self) -> bool:
        """Where an fp8 is involved, the bit for `clamp` selects another format."""
        results, _ = parse_signature(self.signature)
        if len(results) > 1 or results[0] in ("mask", "exec") or "fp8" in self.signature:
            return False
        return data_type(results[0]).element.is_float

    def _sources(self, encoding: Encoding) -> list[Any]:
        results, sources = parse_signature(self.signature)
        instruction = encoding.instruction
        hides_result = results == ["exec"] and instruction.chip != GFX950
        operands = enumerate(instruction.operands[0 if hides_result else len(results) :])

        def read(name: str) -> Any:
            if name == "old":
                return encoding.old(instruction.operands[0], results[0])
            if name == "vcc":
                return encoding.source(0, "vcc", "mask")
            return encoding.e.lane if name == "lane" else encoding.source(*next(operands), name)

        return [read(name) for name in sources]


def _encoding_of(instruction: Instruction, e: Emitter) -> Encoding:
    kind = {"_dpp": Dpp, "sdwa": Sdwa}.get(instruction.mnemonic[-4:], Encoding)
    return kind(instruction, e)


def _with_fields(function: Function, values: list[int]) -> Function:
    return lambda *sources: function(*sources, *values)


def _saturated(function: Function, low: int, high: int) -> Function:
    def widen(source: Any) -> Any:
        return [*map(widen, source)] if isinstance(source, list) else source.to("i64")

    def compute(*sources: Value) -> Any:
        exact = function(*map(widen, sources))
        if isinstance(exact, tuple):
            return exact[0].clip(low, high), *exact[1:]
        return exact.clip(low, high)

    return compute


def _scaled(function: Function, result: str, scale: float, clamps: bool) -> Function:
    element = data_type(result).element

    def finish(value: Value) -> Value:
        if scale != 1:  # this flushes a denormal result in every mode, and turns -0 into +0
            value = element.read(element.round(value, KEEPS_DENORMALS), KEEPS_DENORMALS) * scale
            value = element.read(element.round(value, 0), 0) + 0.0
        return select(value > 0, minimum(value, 1), 0) if clamps else value

    def compute(*sources: Value) -> Any:
        values = function(*sources)
        return [*map(finish, values)] if isinstance(values, list) else finish(values)

    return compute
