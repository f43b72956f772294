"""Looks an instruction up in the tables of all the families, and translates it."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import arithmetic, control, dual, memory_ops
from rocforge.emulator.isa.banks import with_banks
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.table import Table, look_up
from rocforge.gpu.faults import unsupported

INSTRUCTIONS: Table = {**arithmetic.TABLE, **control.TABLE, **memory_ops.TABLE}


def translate(instruction: Instruction, e: Emitter) -> None:
    """Raises `Fault` if the instruction cannot run, and `NeedsValue` if that is not yet known."""
    try:
        if instruction.mnemonic.startswith("v_dual_"):
            dual.translate(instruction, e)
        else:
            look_up(INSTRUCTIONS, instruction).translate(with_banks(instruction, e.mode), e)
        e.finish()
    except (ValueError, LookupError, StopIteration) as error:
        raise unsupported(f"this form of {instruction.mnemonic}") from error
