"""`v_dual_X :: v_dual_Y`: two vector instructions that both read before either writes."""

import dataclasses

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.encodings import Encoding
from rocforge.emulator.isa.table import Execute, look_up
from rocforge.emulator.isa.vector_alu import OPS
from rocforge.emulator.isa.vector_bits import BITOP2
from rocforge.emulator.isa.vector_op import Commit, Compute
from rocforge.emulator.wave import Wave

_HALVES = {**OPS, "v_bitop2_b32": BITOP2}


def decode(instruction: Instruction) -> Execute:
    (compute_x, commit_x), (compute_y, commit_y) = map(_decode_half, instruction.text.split(" :: "))

    def execute(wave: Wave) -> None:
        # A move's result is its source register, which the other half may be about to write.
        y = compute_y(wave).copy()
        commit_x(wave, compute_x(wave))
        commit_y(wave, y)

    return execute


def _decode_half(text: str) -> tuple[Compute, Commit]:
    half = Instruction.parse(text.replace("v_dual_", "v_"))
    if half.mnemonic == "v_cndmask_b32" and len(half.operands) == 3:
        half = dataclasses.replace(half, operands=[*half.operands, "vcc_lo"])
    op, encoding = look_up(_HALVES, half), Encoding(half)
    return op.decode_compute(encoding), op.decode_commit(encoding)
