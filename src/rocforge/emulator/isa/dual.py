"""`v_dual_X :: v_dual_Y`: two vector instructions that both read before either writes."""

import dataclasses

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.banks import with_banks
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.table import look_up
from rocforge.emulator.isa.vector_alu import OPS
from rocforge.emulator.isa.vector_bits import BITOP2

HALVES = {**OPS, "v_bitop2_b32": BITOP2}


def halves(instruction: Instruction, mode: int) -> list[Instruction]:
    texts = instruction.text.replace("v_dual_", "v_").split(" :: ")
    return [with_banks(Instruction.parse(text), mode) for text in texts]


def translate(instruction: Instruction, e: Emitter) -> None:
    for half in halves(instruction, e.mode):
        if half.mnemonic == "v_cndmask_b32" and len(half.operands) == 3:
            half = dataclasses.replace(half, operands=[*half.operands, "vcc_lo"])
        look_up(HALVES, half).translate(half, e)
