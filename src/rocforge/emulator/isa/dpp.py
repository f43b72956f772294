"""DPP, the encoding that takes an instruction's first source from another lane."""

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.encodings import Encoding
from rocforge.emulator.isa.operands import Read
from rocforge.emulator.isa.syntax import number_list
from rocforge.emulator.isa.table import Execute, Function
from rocforge.emulator.wave import Lanes, Wave, pack_mask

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

    def __init__(self, instruction: Instruction) -> None:
        super().__init__(instruction)
        modifiers, lane = instruction.modifiers, np.arange(instruction.lanes)
        (control,) = modifiers.keys() & _PATTERNS.keys()
        values = number_list(instruction, control) if modifiers[control] else []
        self._origins: Lanes = _PATTERNS[control](lane, *values)
        self._has_origin = self._origins != _NOWHERE
        self._fetches_inactive = "fi" in modifiers
        self._reads_zero = "bound_ctrl" in modifiers or control == "dpp8"
        rows, banks = (int(modifiers.get(name, "0xf"), 0) for name in ("row_mask", "bank_mask"))
        self._enabled = pack_mask((rows >> lane // 16 & banks >> lane // 4 % 4 & 1) != 0)

    def wrap(self, execute: Execute) -> Execute:
        sets_exec = self.instruction.mnemonic.startswith("v_cmpx")

        def execute_narrowed(wave: Wave) -> None:
            mask = wave.exec
            self._is_valid = self._has_origin
            if not self._fetches_inactive:
                self._is_valid = self._has_origin & wave.active[self._origins]
            enabled = self._enabled
            if not self._reads_zero:
                enabled &= pack_mask(self._is_valid)
            wave.exec = mask & enabled
            execute(wave)
            if not sets_exec:
                wave.exec = mask

        return execute_narrowed

    def _fetch(self, position: int, text: str, type_name: str) -> Read:
        read = super()._fetch(position, text, type_name)
        if position > 0:
            return read

        def read_across(wave: Wave) -> Lanes:
            values = read(wave).take(self._origins, axis=-1)
            return np.where(self._is_valid, values, values.dtype.type(0))

        return read_across
