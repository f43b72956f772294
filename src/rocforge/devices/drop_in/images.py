"""Reads a code object or an offload bundle out of a process, which does not say how long it is."""

import struct

from rocforge.devices.drop_in.client import Client
from rocforge.devices.drop_in.errors import Code, Refusal

_MAX_BYTES = 1 << 30
_SECTION = struct.Struct("<4xI16xQQ24x")  # its type, offset and size
_SHT_NOBITS = 8
# By the version of a compressed bundle: where it says its whole size.
_COMPRESSED_SIZES = {2: "<8xI", 3: "<8xQ"}


def read(client: Client, address: int) -> bytes:
    if not address:
        raise Refusal(Code.hipErrorInvalidValue, "the image is null")
    magic = client.read(address, 4)
    size = _MEASURES[magic](client, address) if magic in _MEASURES else 0
    if not 0 < size <= _MAX_BYTES:
        raise Refusal(Code.hipErrorInvalidImage, "it is no code object, and no offload bundle")
    return client.read(address, size)


def _size_of_elf(client: Client, address: int) -> int:
    table, count = client.unpack("<40xQ12xH", address)
    if table > _MAX_BYTES:
        return 0
    sections = _SECTION.iter_unpack(client.read(address + table, count * _SECTION.size))
    ends = [offset + size for kind, offset, size in sections if kind != _SHT_NOBITS]
    return int(max([table + count * _SECTION.size, *ends]))


def _size_of_bundle(client: Client, address: int) -> int:
    end, position = 0, 32
    for _ in range(*client.unpack("<24xQ", address)):
        offset, size, name_length = client.unpack("<3Q", address + position)
        position += 24 + name_length
        end = max(end, offset + size, position)
        if end > _MAX_BYTES:
            break
    return end


def _size_of_compressed_bundle(client: Client, address: int) -> int:
    layout = _COMPRESSED_SIZES.get(*client.unpack("<4xH", address))
    return int(client.unpack(layout, address)[0]) if layout else 0


_MEASURES = {
    b"\x7fELF": _size_of_elf,
    b"__CL": _size_of_bundle,
    b"CCOB": _size_of_compressed_bundle,
}
