"""Takes a code object out of one of clang's offload bundles, plain or compressed."""

import io
import struct
import zlib
from collections.abc import Sequence

import zstandard

from rocforge.core.errors import UsageError

_PLAIN, _COMPRESSED = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
# By version: after the magic, the version and the method, the last size is the unpacked one.
_HEADERS = {1: struct.Struct("<8xI8x"), 2: struct.Struct("<12xI8x"), 3: struct.Struct("<16xQ8x")}
_ZLIB = 0
_MAX_BYTES = 1 << 30


def extract(data: bytes, chips: Sequence[str]) -> bytes:
    """That for the first of `chips` that is there, or else any. Other data stays as it is."""
    if data.startswith(_COMPRESSED):
        data = _decompress(data)
    if not data.startswith(_PLAIN):
        return data
    file = io.BytesIO(data[len(_PLAIN) :])
    found = {}
    for _ in range(*struct.unpack("<Q", file.read(8))):
        offset, size, length = struct.unpack("<3Q", file.read(24))
        if "amdgcn" in (target := file.read(length).decode()) and size:
            found[target.partition(":")[0].rpartition("-")[2]] = slice(offset, offset + size)
    if not found:
        raise UsageError("the offload bundle has no code for an AMD GPU", "add --offload-arch")
    return data[found[next(chip for chip in (*chips, *found) if chip in found)]]


def _decompress(data: bytes) -> bytes:
    version, method = struct.unpack_from("<HH", data, len(_COMPRESSED))
    if version not in _HEADERS:
        raise ValueError(f"it is a compressed bundle of version {version}")
    (size,), packed = _HEADERS[version].unpack_from(data), data[_HEADERS[version].size :]
    if not 0 < size <= _MAX_BYTES:
        raise ValueError(f"it unpacks to {size} bytes")
    if method == _ZLIB:
        return zlib.decompressobj().decompress(packed, size)
    return zstandard.ZstdDecompressor().stream_reader(packed).read(size)
