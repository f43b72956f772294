"""Swaps, and the moves whose register number has M0 added to it."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.operands import read, sgprs, write
from rocforge.emulator.isa.syntax import find_vgprs
from rocforge.emulator.isa.table import Special, Table
from rocforge.emulator.isa.values import register
from rocforge.emulator.native.interface import Slot
from rocforge.gpu.faults import unsupported

_VGPRS = 1024


def _exchange(e: Emitter, t: str, first: str, second: str) -> None:
    a, b = read(e, first, t), read(e, second, t)
    if t == "u16" and first[:-2] == second[:-2] and first != second:
        write(e, first[:-2], "u16x2", [b, a] if first.endswith(".l") else [a, b])
    else:
        write(e, first, t, b)
        write(e, second, t, a)


def _swap(t: str) -> Special:
    return Special(lambda instruction, e: _exchange(e, t, *instruction.operands))


def _displaced(text: str, index: int) -> str:
    """The register that lies `index` further on."""
    is_vector = find_vgprs(text) is not None
    registers, first = find_vgprs(text) or sgprs(text), Slot.VGPR0 * is_vector
    start, stop = registers.start - first + index, registers.stop - first + index
    if stop > (_VGPRS if is_vector else Slot.VCC):
        raise unsupported(f"indexing past the last register, from {text} by {index}")
    return f"{'v' if is_vector else 's'}[{start}:{stop - 1}]"


def _relative(t: str, moves_destination: bool, moves_source: bool) -> Special:
    def translate(instruction: Instruction, e: Emitter) -> None:
        (destination, source), index = instruction.operands, e.know(register(Slot.M0))
        destination = _displaced(destination, index) if moves_destination else destination
        write(e, destination, t, read(e, _displaced(source, index) if moves_source else source, t))

    return Special(translate)


def _by_two_indices(swaps: bool) -> Special:
    """M0 has the source's index in bits 9:0, and the destination's in bits 25:16."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        (destination, source), indices = instruction.operands, e.know(register(Slot.M0))
        destination = _displaced(destination, indices >> 16 & 0x3FF)
        source = _displaced(source, indices & 0x3FF)
        if swaps:
            _exchange(e, "u32", destination, source)
        else:
            write(e, destination, "u32", read(e, source, "u32"))

    return Special(translate)


TABLE: Table = {
    "v_swap_b16": _swap("u16"),
    "v_swap_b32": _swap("u32"),
    "v_movreld_b32": _relative("u32", True, False),
    "v_movrels_b32": _relative("u32", False, True),
    "v_movrelsd_b32": _relative("u32", True, True),
    **{f"s_movreld_b{bits}": _relative(f"u{bits}", True, False) for bits in (32, 64)},
    **{f"s_movrels_b{bits}": _relative(f"u{bits}", False, True) for bits in (32, 64)},
    "v_movrelsd_2_b32": _by_two_indices(swaps=False),
    "s_movrelsd_2_b32": _by_two_indices(swaps=False),
    "v_swaprel_b32": _by_two_indices(swaps=True),
}
