"""The instruction set: one module a family, each with a table from mnemonic to definition."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import (
    control,
    dual,
    scalar_alu,
    scalar_memory,
    tensor,
    vector_alu,
    vector_memory,
)
from rocforge.emulator.isa.table import Execute, Table, look_up

INSTRUCTIONS: Table = {
    **control.TABLE,
    **scalar_alu.TABLE,
    **scalar_memory.TABLE,
    **tensor.TABLE,
    **vector_alu.TABLE,
    **vector_memory.TABLE,
}


def decode(instruction: Instruction) -> Execute:
    """A closure that executes the instruction. All parsing happens here, once."""
    if instruction.mnemonic.startswith("v_dual_"):
        return dual.decode(instruction)
    return look_up(INSTRUCTIONS, instruction).decode(instruction)
