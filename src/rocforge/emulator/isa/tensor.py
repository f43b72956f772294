"""The instructions of the Tensor Data Mover. They ignore EXEC."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import marks_of
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.operands import sgprs
from rocforge.emulator.isa.table import CACHE_MODIFIERS, Special, Table
from rocforge.emulator.native.interface import Code, Slot, Tensor
from rocforge.gpu.faults import Fault, FaultKind


def _transfer(is_load: bool) -> Special:
    def translate(instruction: Instruction, e: Emitter) -> None:
        tensor = Tensor(is_load=is_load, marks=marks_of(instruction, e))
        for group, text in enumerate([*instruction.operands, "null", "null"][:4]):
            tensor.groups[group] = Slot.ZERO if text == "null" else sgprs(text).start
        message = "a tensor instruction runs with no active lane, and still moves its tile"
        hint = "if the wave was to skip it, keep the s_cbranch_execz around it"
        e.notice(Fault(FaultKind.ERRATUM, message, hint), is_warning=True, when=e.exec == 0)
        e.operate(Code.TENSOR, tensor)

    return Special(translate, CACHE_MODIFIERS)


TABLE: Table = {
    "tensor_load_to_lds": _transfer(is_load=True),
    "tensor_store_from_lds": _transfer(is_load=False),
}
