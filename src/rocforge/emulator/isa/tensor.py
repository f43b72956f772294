"""The instructions of the Tensor Data Mover. They ignore EXEC."""

import struct

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.in_flight import Operation
from rocforge.emulator.isa.operands import sgprs
from rocforge.emulator.isa.table import CACHE_MODIFIERS, Execute, Special, Table
from rocforge.emulator.lds import Reservation
from rocforge.emulator.transfer import Transfer
from rocforge.emulator.wave import Wave
from rocforge.gpu.descriptor import Descriptor
from rocforge.gpu.descriptor_bits import decode_descriptor
from rocforge.gpu.faults import Fault, FaultKind


def _transfer(is_load: bool) -> Special:
    def decode(instruction: Instruction) -> Execute:
        operands = [*instruction.operands, "null", "null"][:4]
        groups = [slice(0) if operand == "null" else sgprs(operand) for operand in operands]

        def execute(wave: Wave) -> None:
            workgroup = wave.workgroup
            values = [_join(wave.sgpr[registers]) for registers in groups]
            descriptor = decode_descriptor(values, is_load, workgroup.cluster_barrier is not None)
            if trace := workgroup.options.on_transfer:
                trace(
                    f"workgroup {workgroup.id}, wave {wave.number}, at {instruction.address:#x}: "
                    f"{'load' if is_load else 'store'} {descriptor or 'nothing (null descriptor)'}"
                )
            if descriptor:
                _issue(wave, descriptor, is_load)
            else:
                wave.tensor_transfers.issue(Operation())  # it still takes its place in the count

        return execute

    return Special(decode, CACHE_MODIFIERS)


def _issue(wave: Wave, descriptor: Descriptor, is_load: bool) -> None:
    group = wave.workgroup
    barriers = () if descriptor.barrier is None else (descriptor.barrier,)
    wait = "its LDS barrier or s_wait_tensorcnt" if barriers else "s_wait_tensorcnt"
    try:
        transfer = Transfer(
            descriptor, is_load, group.memory, group.lds, group.options.iterate_bounds
        )
        reservation = Reservation(transfer.footprint, is_load, wave.number, wait, descriptor)
        wave.tensor_transfers.issue(Operation(reservation, transfer.move, barriers))
    except Fault as fault:
        fault.descriptor = fault.descriptor or descriptor
        if fault.kind is FaultKind.OUT_OF_BOUNDS and fault.buffer:
            fault.hint = (
                "tensor_dim counts the elements that remain from the tile's start, so it must "
                "shrink as the tile moves; check the strides and the address too"
            )
        raise


def _join(dwords: list[int]) -> int:
    return int.from_bytes(struct.pack(f"<{len(dwords)}I", *dwords), "little")


TABLE: Table = {
    "tensor_load_to_lds": _transfer(is_load=True),
    "tensor_store_from_lds": _transfer(is_load=False),
}
