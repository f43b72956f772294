"""Swaps, and the moves whose register number has M0 added to it."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.operands import (
    scalar_reader,
    scalar_writer,
    sgprs,
    vector_reader,
    vector_writer,
    vgprs,
)
from rocforge.emulator.isa.table import Execute, Special, Table
from rocforge.emulator.wave import M0, VCC, Wave
from rocforge.gpu.faults import unsupported


def _swap(t: str) -> Special:
    def decode(instruction: Instruction) -> Execute:
        read_a, read_b = (vector_reader(text, t) for text in instruction.operands)
        write_a, write_b = (vector_writer(text, t) for text in instruction.operands)

        def execute(wave: Wave) -> None:
            a = read_a(wave).copy()
            write_a(wave, read_b(wave))
            write_b(wave, a)

        return execute

    return Special(decode)


def _displaced(text: str, wave: Wave) -> str:
    """The register that lies M0 further on."""
    is_vector = text.startswith("v")
    registers, index = vgprs(text) if is_vector else sgprs(text), wave.sgpr[M0]
    if registers.stop + index > (len(wave.vgpr) if is_vector else VCC):
        raise unsupported(f"indexing past the last register, from {text} by {index}")
    return f"{'v' if is_vector else 's'}[{registers.start + index}:{registers.stop + index - 1}]"


def _relative(t: str, moves_destination: bool, moves_source: bool) -> Special:
    def decode(instruction: Instruction) -> Execute:
        by_index: dict[int, Execute] = {}

        def decode_for(wave: Wave) -> Execute:
            destination, source = instruction.operands
            destination = _displaced(destination, wave) if moves_destination else destination
            source = _displaced(source, wave) if moves_source else source
            if instruction.mnemonic.startswith("v_"):
                read_lanes, write_lanes = vector_reader(source, t), vector_writer(destination, t)
                return lambda wave: write_lanes(wave, read_lanes(wave))
            read, write = scalar_reader(source, t), scalar_writer(destination, t)
            return lambda wave: write(wave, read(wave))

        def execute(wave: Wave) -> None:
            if (index := wave.sgpr[M0]) not in by_index:
                by_index[index] = decode_for(wave)
            by_index[index](wave)

        return execute

    return Special(decode)


TABLE: Table = {
    "v_swap_b16": _swap("u16"),
    "v_swap_b32": _swap("u32"),
    "v_movreld_b32": _relative("u32", True, False),
    "v_movrels_b32": _relative("u32", False, True),
    "v_movrelsd_b32": _relative("u32", True, True),
    **{f"s_movreld_b{bits}": _relative(f"u{bits}", True, False) for bits in (32, 64)},
    **{f"s_movrels_b{bits}": _relative(f"u{bits}", False, True) for bits in (32, 64)},
}
