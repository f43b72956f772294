"""All vector arithmetic, and the instructions that bring one lane's value to an SGPR."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import vector_float, vector_integer
from rocforge.emulator.isa.operands import scalar_reader, scalar_writer, vgprs
from rocforge.emulator.isa.table import Execute, Special, Table, parse_signature
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import LANES, Wave

OPS = {**vector_integer.TABLE, **vector_float.TABLE}


@dataclass(frozen=True)
class OnScalars:
    """A vector instruction's arithmetic, done once on SGPRs, whatever EXEC is."""

    op: VectorOp
    modifiers: Collection[str] = ()

    def decode(self, instruction: Instruction) -> Execute:
        (result,), _ = parse_signature(self.op.signature)
        compute = self.op.decode_compute(instruction)
        write = scalar_writer(instruction.operands[0], "u32")
        dtype = np.float32 if result == "f32" else np.uint32

        def execute(wave: Wave) -> None:
            (lanes,) = compute(wave)
            write(wave, int(lanes.astype(dtype).view(np.uint32)[0]))

        return execute


def _read_first_lane(instruction: Instruction) -> Execute:
    write = scalar_writer(instruction.operands[0], "u32")
    source = vgprs(instruction.operands[1]).start
    # With no active lane this reads lane 0, as hardware does.
    return lambda wave: write(wave, int(wave.vgpr[source, wave.active.argmax()]))


def _read_lane(instruction: Instruction) -> Execute:
    write = scalar_writer(instruction.operands[0], "u32")
    source = vgprs(instruction.operands[1]).start
    lane = scalar_reader(instruction.operands[2], "u32")
    return lambda wave: write(wave, int(wave.vgpr[source, lane(wave) % LANES]))


TABLE: Table = {
    **OPS,
    "s_cvt_f32_u32": OnScalars(OPS["v_cvt_f32_u32"]),
    "s_cvt_u32_f32": OnScalars(OPS["v_cvt_u32_f32"]),
    "s_trunc_f32": OnScalars(OPS["v_trunc_f32"]),
    "s_mul_f32": OnScalars(OPS["v_mul_f32"]),
    "s_fmac_f32": OnScalars(OPS["v_fmac_f32"]),
    "s_fmamk_f32": OnScalars(OPS["v_fmamk_f32"]),
    "v_s_rcp_f32": OnScalars(OPS["v_rcp_f32"]),
    "v_readfirstlane_b32": Special(_read_first_lane),
    "v_readlane_b32": Special(_read_lane),
}
