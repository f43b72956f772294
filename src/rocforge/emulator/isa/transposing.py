"""Loads in which each lane reads from its own address, and the lanes then trade elements."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import GLOBAL, LDS, Space
from rocforge.emulator.isa.formats import dwords, select_lanes
from rocforge.emulator.isa.operands import vgprs
from rocforge.emulator.isa.table import Execute, Table
from rocforge.emulator.storage import Addresses, byte_indices
from rocforge.emulator.wave import Wave
from rocforge.gpu.faults import unsupported


@dataclass(frozen=True)
class TransposingLoad:
    """Element n of a lane's result is element `lane % count` of what `source(lane, n)` read."""

    space: Space
    count: int
    bits: int
    source: Callable[[Addresses, Addresses], Addresses]

    @property
    def modifiers(self) -> Collection[str]:
        return self.space.modifiers

    def decode(self, instruction: Instruction) -> Execute:
        format = dwords(self.count * self.bits // 8)
        registers, size = vgprs(instruction.operands[0]), format.size
        locate = self.space.locator(instruction, instruction.operands[1:], size)
        lane, n = np.indices((instruction.lanes, self.count))
        elements = (self.source(lane, n) * self.count + lane % self.count).ravel()
        # Elements that are not whole bytes are moved bit by bit.
        by_byte = self.bits % 8 == 0
        units = self.bits // 8 if by_byte else self.bits
        order = byte_indices(elements * units, units).reshape(instruction.lanes, -1)

        def execute(wave: Wave) -> None:
            if (lanes := select_lanes(wave)) is None:
                return
            if not isinstance(lanes, slice):
                raise unsupported(f"{instruction.mnemonic} with only some lanes active")
            memory, addresses = locate(wave)
            data = memory.load(addresses, size)
            if by_byte:
                data = data.take(order)
            else:
                bits = np.unpackbits(data, bitorder="little").take(order)
                data = np.packbits(bits, axis=1, bitorder="little")
            format.to_registers(wave, registers, lanes, data)

        return execute


def _in_eights(lane: Addresses, n: Addresses) -> Addresses:
    return lane // 8 * 8 + n


def _in_sixteens(lane: Addresses, n: Addresses) -> Addresses:
    return lane // 16 * 16 + n


TABLE: Table = {
    "ds_load_tr16_b128": TransposingLoad(LDS, 8, 16, _in_eights),
    "ds_load_tr8_b64": TransposingLoad(
        LDS, 8, 8, lambda lane, n: lane // 16 * 16 + lane // 8 % 2 * 4 + n % 4 + n // 4 * 8
    ),
    "ds_load_tr4_b64": TransposingLoad(
        LDS, 16, 4, lambda lane, n: lane // 16 * 8 + n % 8 + n // 8 * 16
    ),
    "ds_load_tr6_b96": TransposingLoad(
        LDS, 16, 6, lambda lane, n: lane // 16 * 4 + n % 4 + n // 4 * 8
    ),
    "global_load_tr16_b128": TransposingLoad(GLOBAL, 8, 16, _in_eights),
    "global_load_tr8_b64": TransposingLoad(GLOBAL, 8, 8, _in_eights),
    # gfx950
    "ds_read_b64_tr_b16": TransposingLoad(
        LDS, 4, 16, lambda lane, n: lane // 16 * 16 + 4 * n + lane % 16 // 4
    ),
    "ds_read_b64_tr_b8": TransposingLoad(
        LDS, 8, 8, lambda lane, n: lane // 16 * 16 + 2 * n + lane % 16 // 8
    ),
    "ds_read_b64_tr_b4": TransposingLoad(LDS, 16, 4, _in_sixteens),
    "ds_read_b96_tr_b6": TransposingLoad(LDS, 16, 6, _in_sixteens),
}
