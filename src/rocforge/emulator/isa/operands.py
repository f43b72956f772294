"""Turns an operand's text into a closure that reads or writes it.

Types are named as in `datatypes`. There is also `mask`, a bit of an SGPR for each lane.
"""

import functools
import re
from collections.abc import Callable

import numpy as np

from rocforge.emulator.isa.datatypes import bits_of, data_type
from rocforge.emulator.isa.syntax import find_sgprs, find_vgprs, parse_constant, split_half
from rocforge.emulator.wave import DWORD_MASK, Lanes, Wave, pack_mask, unpack_mask
from rocforge.gpu.faults import unsupported

Read = Callable[[Wave], Lanes]
Write = Callable[[Wave, Lanes], None]

_FULL_EXEC = {32: 2**32 - 1, 64: 2**64 - 1}
_SATURATE_OVERFLOW = 1 << 23  # FP16_OVFL, in the MODE register
_STATUS: dict[str, Callable[[Wave], int]] = {
    "src_scc": lambda wave: int(wave.scc),
    "src_vccz": lambda wave: int(wave.vcc == 0),
    "src_execz": lambda wave: int(wave.exec == 0),
}


def sign_extend(value: int, bits: int) -> int:
    sign = 1 << (bits - 1)
    return (value & (2 * sign - 1) ^ sign) - sign


def vgprs(text: str) -> slice:
    if registers := find_vgprs(text):
        return registers
    raise unsupported(f"the operand {text}")


def sgprs(text: str) -> slice:
    if registers := find_sgprs(text):
        return registers
    raise unsupported(f"the operand {text}")


def scalar_reader(text: str, type_name: str) -> Callable[[Wave], int]:
    """Reads a Python integer, which is negative only for a signed type."""
    read = _bits_reader(text, type_name)
    if type_name[0] != "i":
        return read
    sign = 1 << bits_of(type_name) - 1
    mask = 2 * sign - 1
    return lambda wave: (read(wave) & mask ^ sign) - sign


def scalar_writer(text: str, type_name: str) -> Callable[[Wave, int], None]:
    """Writes any Python integer, cut to the register's width."""
    if text == "null":
        return lambda wave, value: None
    low = sgprs(text).start

    def write_dword(wave: Wave, value: int) -> None:
        wave.sgpr[low] = value & DWORD_MASK

    def write_pair(wave: Wave, value: int) -> None:
        wave.sgpr[low : low + 2] = value & DWORD_MASK, value >> 32 & DWORD_MASK

    return write_pair if bits_of(type_name) == 64 else write_dword


def vector_reader(text: str, type_name: str) -> Read:
    """Reads one value for each lane. The array may be the register itself: never change it."""
    if type_name == "mask":
        read_mask = scalar_reader(text, _mask_type(text))
        return lambda wave: unpack_mask(read_mask(wave) & _FULL_EXEC[wave.lanes], wave.lanes)
    text, half = split_half(text)
    kind, registers = data_type(type_name), find_vgprs(text)
    if registers is None:
        read, shift = _bits_reader(text, type_name), 16 if half else 0
        return lambda wave: _splat(read(wave) >> shift, type_name, wave.lanes)

    row, dtype, decode = registers.start, kind.native, kind.decode
    if type_name == "u32":
        return lambda wave: wave.vgpr[row]
    if dtype is not None and kind.bits == 32:
        return lambda wave: wave.vgpr[row].view(dtype)
    if dtype is not None and kind.bits == 16:
        return lambda wave: wave.vgpr[row].view(dtype)[half::2]
    if half:
        return lambda wave: decode(wave.vgpr[row] >> 16)
    rows = registers if kind.bits > 32 else row
    return lambda wave: decode(wave.vgpr[rows])


def dword_reader(text: str, type_name: str) -> Read:
    """Reads all 32 bits of an operand that is narrower. Its type says what a constant means."""
    constant = parse_constant(text, type_name)
    return vector_reader(text if constant is None else hex(constant), "u32")


def vector_writer(text: str, type_name: str) -> Write:
    """Writes the active lanes. In a mask, the others become 0.

    16 bits go to `.l` or `.h` and keep the other half. Without a suffix, they clear the high half.
    """
    if type_name == "mask":
        write_mask = scalar_writer(text, _mask_type(text))
        return lambda wave, flags: write_mask(wave, pack_mask(flags) & wave.exec)
    text, half = split_half(text)
    kind, registers = data_type(type_name), vgprs(text)
    rows = registers if kind.bits > 32 else registers.start
    dtype, encode = np.dtype(kind.native), result_encoder(type_name)

    def write(wave: Wave, values: Lanes) -> None:
        target: Lanes = wave.vgpr[rows]
        if half is not None:
            target = target.view(np.uint16)[half::2]
        if wave.exec == _FULL_EXEC[wave.lanes]:
            target[...] = encode(wave, values)
        else:
            np.copyto(target, encode(wave, values), "unsafe", wave.active)

    def write_directly(wave: Wave, values: Lanes) -> None:
        target = wave.vgpr[rows] if type_name == "u32" else wave.vgpr[rows].view(dtype)
        if wave.exec == _FULL_EXEC[wave.lanes]:
            target[...] = values
        else:
            np.copyto(target, values, "unsafe", wave.active)

    return write_directly if kind.native is not None and kind.bits == 32 else write


def result_encoder(type_name: str) -> Callable[[Wave, Lanes], Lanes]:
    """Rounds values to a type, under the wave's mode, and gives their dwords."""
    kind = data_type(type_name)

    def encode(wave: Wave, values: Lanes) -> Lanes:
        if kind.largest and wave.mode & _SATURATE_OVERFLOW:
            values = values.astype(np.float64)
            values = np.where(np.isinf(values), values, values.clip(-kind.largest, kind.largest))
        return kind.encode(values)

    return encode


def _mask_type(text: str) -> str:
    registers = find_sgprs(text)
    return "u32" if registers and registers.stop - registers.start == 1 else "u64"


def _bits_reader(text: str, type_name: str) -> Callable[[Wave], int]:
    if type_name == "i64" and re.fullmatch(r"(lit\()?0x[89a-f][0-9a-f]{7}\)?", text):
        raise unsupported(f"widening the 32-bit literal {text} to a signed 64 bits")
    if (constant := parse_constant(text, type_name)) is not None:
        return lambda wave: constant
    if text in _STATUS:
        return _STATUS[text]
    low = sgprs(text).start
    if bits_of(type_name) == 64:
        return lambda wave: wave.sgpr[low] | wave.sgpr[low + 1] << 32
    return lambda wave: wave.sgpr[low]


@functools.lru_cache(maxsize=4096)
def _splat(bits: int, type_name: str, lanes: int) -> Lanes:
    """The same value in every lane. Finding the array is much cheaper than making it."""
    kind = data_type(type_name)
    dwords = np.array([[bits & DWORD_MASK], [bits >> 32]], np.uint32).repeat(lanes, axis=1)
    values = kind.decode(dwords if kind.bits > 32 else dwords[0])
    values.setflags(write=False)
    return values
