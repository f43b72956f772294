"""DPP, the encoding that takes an instruction's first source from another lane."""

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.encodings import Encoding
from rocforge.emulator.isa.operands import gather, lanes_in, read_words
from rocforge.emulator.isa.syntax import number_list, split_half
from rocforge.emulator.isa.table import Function
from rocforge.emulator.isa.values import Value, join, select, table

_NOWHERE = -1

# The lane that each lane reads, given the control's value or values. A row is 16 lanes.
_PATTERNS: dict[str, Function] = {
    "quad_perm": lambda lane, *picks: lane & ~3 | np.take(picks, lane & 3),
    "dpp8": lambda lane, *picks: lane & ~7 | np.take(picks, lane & 7),
    "row_shl": lambda lane, n: np.where(lane % 16 + n < 16, lane + n, _NOWHERE),
    "row_shr": lambda lane, n: np.where(lane % 16 >= n, lane - n, _NOWHERE),
    "row_ror": lambda lane, n: lane & ~15 | (lane - n) & 15,
    "row_share": lambda lane, n: lane & ~15 | n,
    "row_newbcast": lambda lane, n: lane & ~15 | n,
    "row_xmask": lambda lane, n: lane ^ n,
    "row_mirror": lambda lane: lane ^ 15,
    "row_half_mirror": lambda lane: lane ^ 7,
    "row_bcast": lambda lane, n: np.where(lane > n, (lane & ~n) - 1, _NOWHERE),
    "wave_shl": lambda lane, n: np.where(lane + n < len(lane), lane + n, _NOWHERE),
    "wave_shr": lambda lane, n: np.where(lane >= n, lane - n, _NOWHERE),
    "wave_rol": lambda lane, n: (lane + n) % len(lane),
    "wave_ror": lambda lane, n: (lane - n) % len(lane),
}
DPP_MODIFIERS = (*_PATTERNS, "row_mask", "bank_mask", "bound_ctrl", "fi")


class Dpp(Encoding):
    """A lane whose source is missing or inactive sits the instruction out, or else reads 0."""

    def __init__(self, instruction: Instruction, e: Emitter) -> None:
        super().__init__(instruction, e)
        modifiers, lane = instruction.modifiers, np.arange(instruction.lanes)
        (control,) = modifiers.keys() & _PATTERNS.keys()
        values = number_list(instruction, control) if modifiers[control] else []
        origins = _PATTERNS[control](lane, *values)
        self._origins = table(origins)
        # None stands for every lane.
        self._is_valid = None if "fi" in modifiers else gather(lanes_in(e.exec), self._origins)
        if _NOWHERE in origins:
            self._is_valid = _both(self._is_valid, table(origins != _NOWHERE))
        self._reads_zero = "bound_ctrl" in modifiers or control == "dpp8"
        self._takes_part = None if self._reads_zero else self._is_valid
        rows, banks = (int(modifiers.get(name, "0xf"), 0) for name in ("row_mask", "bank_mask"))
        if not (enabled := rows >> lane // 16 & banks >> lane // 4 % 4 & 1).all():
            self._takes_part = _both(self._takes_part, table(enabled))

    def write_mask(self, text: str, flags: Value) -> None:
        super().write_mask(text, _both(self._takes_part, flags))

    def write(self, text: str, type_name: str, words: list[Value]) -> None:
        if self._takes_part is not None:
            old = read_words(self.e, self._destination(text, type_name), type_name)
            words = [select(self._takes_part, *pair) for pair in zip(words, old, strict=True)]
        super().write(text, type_name, words)

    def _fetch(self, position: int, text: str, type_name: str) -> list[Value]:
        if position > 0:
            return super()._fetch(position, text, type_name)
        whole, half = split_half(self._select(text, type_name, self._op_sel[0]))
        words = [self._across(word) for word in read_words(self.e, whole, type_name)]
        return [words[0] >> 16] if half else words

    def _across(self, word: Value) -> Value:
        if word.width == 2:
            return join(self._across(word.low), self._across(word.high))
        moved = gather(word, self._origins)
        if self._is_valid is None or not self._reads_zero:
            return moved
        return select(self._is_valid, moved, 0)


def _both(first: Value | None, second: Value) -> Value:
    return second if first is None else first & second
