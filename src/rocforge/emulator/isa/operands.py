"""Turns an operand's text into a closure that reads or writes it.

Types are named as in the tables: `u32`, `i64`, `f32`, or `mask` for a bit of an SGPR a lane.
"""

import re
import struct
from collections.abc import Callable

import numpy as np

from rocforge.emulator.faults import unsupported
from rocforge.emulator.wave import (
    DWORD_MASK,
    EXEC,
    LANES,
    M0,
    TTMP0,
    VCC,
    Lanes,
    Wave,
    pack_mask,
    unpack_mask,
)

_REGISTERS = re.compile(r"(s|v|ttmp)(?:(\d+)|\[(\d+):(\d+)])")
_NAMED_SGPRS = {
    "vcc_lo": slice(VCC, VCC + 1),
    "vcc_hi": slice(VCC + 1, VCC + 2),
    "vcc": slice(VCC, VCC + 2),
    "m0": slice(M0, M0 + 1),
    "exec_lo": slice(EXEC, EXEC + 1),
    "exec_hi": slice(EXEC + 1, EXEC + 2),
    "exec": slice(EXEC, EXEC + 2),
}
_INTEGER = re.compile(r"(?:lit(?:64)?\()?(-?(?:0x[0-9a-f]+|\d+))\)?")
_FLOAT = re.compile(r"-?\d+\.\d+")


def sign_extend(value: int, bits: int) -> int:
    sign = 1 << (bits - 1)
    return (value & (2 * sign - 1) ^ sign) - sign


def bits_of(type_name: str) -> int:
    return int(type_name[1:])


def vgprs(text: str) -> slice:
    if registers := _find_registers(text, vector=True):
        return registers
    raise unsupported(f"the operand {text}")


def sgprs(text: str) -> slice:
    if registers := _find_registers(text, vector=False):
        return registers
    raise unsupported(f"the operand {text}")


def scalar_reader(text: str, type_name: str) -> Callable[[Wave], int]:
    """Reads a Python integer, which is negative only for a signed type."""
    bits = bits_of(type_name)
    if type_name[0] == "i":
        if bits == 64 and re.fullmatch(r"(lit\()?0x[89a-f][0-9a-f]{7}\)?", text):
            raise unsupported(f"widening the 32-bit literal {text} to a signed 64 bits")
        read = scalar_reader(text, f"u{bits}")
        return lambda wave: sign_extend(read(wave), bits)
    if (constant := _parse_constant(text, bits)) is not None:
        return lambda wave: constant
    low = sgprs(text).start
    if bits == 64:
        return lambda wave: wave.sgpr[low] | wave.sgpr[low + 1] << 32
    return lambda wave: wave.sgpr[low]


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


def vector_reader(text: str, type_name: str) -> Callable[[Wave], Lanes]:
    """Reads one value for each lane. The array may be the register itself: never change it."""
    if type_name == "mask":
        read_mask = scalar_reader(text, "u32")
        return lambda wave: unpack_mask(read_mask(wave))
    bits, dtype = bits_of(type_name), _dtype(type_name)
    if registers := _find_registers(text, vector=True):
        if bits == 64:
            return lambda wave: wave.vgpr[registers].T.copy().view(dtype)[:, 0]
        number = registers.start
        return lambda wave: wave.vgpr[number].view(dtype)

    read = scalar_reader(text, type_name if type_name[0] == "i" else f"u{bits}")
    carrier = dtype if type_name[0] == "i" else _dtype(f"u{bits}")
    if (constant := _parse_constant(text, bits)) is not None:
        lanes = np.full(LANES, constant, _dtype(f"u{bits}")).view(dtype)
        return lambda wave: lanes
    return lambda wave: np.full(LANES, read(wave), carrier).view(dtype)


def vector_writer(text: str, type_name: str) -> Callable[[Wave, Lanes], None]:
    """Writes the active lanes. In a mask, the others become 0."""
    if type_name == "mask":
        write_mask = scalar_writer(text, "u32")
        return lambda wave, flags: write_mask(wave, pack_mask(flags) & wave.sgpr[EXEC])
    registers, dtype = vgprs(text), _dtype(type_name)

    def write(wave: Wave, values: Lanes) -> None:
        dwords = np.ascontiguousarray(values, dtype).view(np.uint32).reshape(LANES, -1).T
        np.copyto(wave.vgpr[registers], dwords, where=wave.active)

    return write


def _dtype(type_name: str) -> np.dtype[np.generic]:
    return np.dtype(f"{type_name[0]}{bits_of(type_name) // 8}")


def _find_registers(text: str, vector: bool) -> slice | None:
    match = _REGISTERS.fullmatch(text)
    if not match or (match[1] == "v") != vector:
        return None if vector else _NAMED_SGPRS.get(text)
    base = TTMP0 if match[1] == "ttmp" else 0
    return slice(base + int(match[2] or match[3]), base + int(match[2] or match[4]) + 1)


def _parse_constant(text: str, bits: int) -> int | None:
    """The bits of a constant. Integer instructions take float constants too, as bit patterns."""
    if text == "null":
        return 0
    if match := _INTEGER.fullmatch(text):
        return int(match[1], 0) & ((1 << bits) - 1)
    if _FLOAT.fullmatch(text):
        return int.from_bytes(struct.pack("<d" if bits == 64 else "<f", float(text)), "little")
    return None
