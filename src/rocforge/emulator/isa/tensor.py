"""The instructions of the Tensor Data Mover. They ignore EXEC."""

from rocforge.emulator.descriptor import Descriptor, decode_descriptor
from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.faults import Fault
from rocforge.emulator.isa.operands import sgprs
from rocforge.emulator.isa.table import CACHE_MODIFIERS, Execute, Special, Table
from rocforge.emulator.transfer import Transfer
from rocforge.emulator.wave import Wave


def _transfer(is_load: bool) -> Special:
    def decode(instruction: Instruction) -> Execute:
        present = [sgprs(operand) for operand in instruction.operands if operand != "null"]
        absent = [0] * (4 - len(present))

        def execute(wave: Wave) -> None:
            groups = [_join(wave.sgpr[registers]) for registers in present] + absent
            descriptor = decode_descriptor(groups, is_load)
            # One that moves nothing still takes its place in the count.
            wave.transfers.append(_start(descriptor, is_load, wave) if descriptor else None)

        return execute

    return Special(decode, CACHE_MODIFIERS)


def _start(descriptor: Descriptor, is_load: bool, wave: Wave) -> Transfer:
    try:
        return Transfer(descriptor, is_load, wave.workgroup.memory, wave.workgroup.lds)
    except Fault as fault:
        raise Fault(fault.kind, f"{fault.message} ({descriptor})", fault.hint) from None


def _join(dwords: list[int]) -> int:
    return sum(dword << 32 * index for index, dword in enumerate(dwords))


def _wait(instruction: Instruction) -> Execute:
    keep = int(instruction.operands[0], 0)

    def finish(wave: Wave) -> bool:
        wave.finish_transfers(keep)
        return True

    def execute(wave: Wave) -> None:
        # The other waves run first, so one that reads the tile without a barrier is caught.
        wave.try_resume = finish

    return execute


TABLE: Table = {
    "tensor_load_to_lds": _transfer(is_load=True),
    "tensor_store_from_lds": _transfer(is_load=False),
    "s_wait_tensorcnt": Special(_wait),
}
