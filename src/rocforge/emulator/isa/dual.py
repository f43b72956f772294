"""`v_dual_X :: v_dual_Y`: two vector instructions that both read before either writes."""

import dataclasses

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.table import Execute, look_up
from rocforge.emulator.isa.vector_alu import OPS
from rocforge.emulator.wave import Wave


def decode(instruction: Instruction) -> Execute:
    halves = [_as_ordinary(text) for text in instruction.text.split(" :: ")]
    compute_x, compute_y = (look_up(OPS, half).decode_compute(half) for half in halves)
    commit_x, commit_y = (look_up(OPS, half).decode_commit(half) for half in halves)

    def execute(wave: Wave) -> None:
        # A move's result is its source register, which the other half may be about to write.
        y = [lanes.copy() for lanes in compute_y(wave)]
        commit_x(wave, compute_x(wave))
        commit_y(wave, y)

    return execute


def _as_ordinary(text: str) -> Instruction:
    half = Instruction.parse(text.replace("v_dual_", "v_"))
    if half.mnemonic == "v_bitop2_b32":
        return dataclasses.replace(half, mnemonic="v_bitop3_b32", operands=[*half.operands, "0"])
    if half.mnemonic == "v_cndmask_b32" and len(half.operands) == 3:
        return dataclasses.replace(half, operands=[*half.operands, "vcc_lo"])
    return half
