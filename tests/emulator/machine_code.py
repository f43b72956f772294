"""Changes compiled kernels, to make them wrong on purpose."""

import io
import struct

from elftools.elf.elffile import ELFFile

from rocforge.gpu.code_object import CodeObject

S_NOP = 0xBF800000


def with_dword(code_object, address, change):
    changed = bytearray(code_object)
    (offset,) = ELFFile(io.BytesIO(code_object)).address_offsets(address, 4)
    struct.pack_into("<I", changed, offset, change(*struct.unpack_from("<I", changed, offset)))
    return bytes(changed)


def with_descriptor(code_object, offset, flipped):
    """Flips bits of a dword of the descriptor of the kernel `test`."""
    address, _ = CodeObject(code_object).symbol("test.kd")
    return with_dword(code_object, address + offset, lambda dword: dword ^ flipped)


def without(code_object, *addresses):
    for address in addresses:
        code_object = with_dword(code_object, address, lambda _: S_NOP)
    return code_object
