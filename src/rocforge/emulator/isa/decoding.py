"""Looks an instruction up in the tables of all the families."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import arithmetic, control, dual, memory_ops
from rocforge.emulator.isa.table import Execute, Table, look_up

INSTRUCTIONS: Table = {**arithmetic.TABLE, **control.TABLE, **memory_ops.TABLE}


def decode(instruction: Instruction) -> Execute:
    """A closure that executes the instruction. All parsing happens here, once."""
    if instruction.mnemonic.startswith("v_dual_"):
        return dual.decode(instruction)
    return look_up(INSTRUCTIONS, instruction).decode(instruction)
