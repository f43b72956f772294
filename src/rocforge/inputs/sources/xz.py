"""Decompresses an xz file on all cores, where it was packed in independent blocks."""

import collections
import lzma
import os
import zlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import BinaryIO

from rocforge.core import host

_MAGIC = b"\xfd7zXZ\0"
_END_BYTES = 12  # of the header, and of the footer
_MAX_BLOCK_BYTES = 64 << 20
_MAX_INDEX_BYTES = 1 << 20
_MAX_THREADS = 8  # tar keeps up with no more


@dataclass(frozen=True)
class _Block:
    packed_bytes: int
    plain_bytes: int


def in_parallel(file: BinaryIO) -> Iterator[bytes] | None:
    """The contents, or None for a file that must be read in one go. That one is left unread."""
    blocks = _blocks(file.fileno())
    if len(blocks) < 2 or any(block.plain_bytes > _MAX_BLOCK_BYTES for block in blocks):
        return None
    return _contents(file, blocks)


def _contents(file: BinaryIO, blocks: list[_Block]) -> Iterator[bytes]:
    header = file.read(_END_BYTES)

    def unpack(packed: bytes, size: int) -> bytes:
        # After the stream's header, any block passes for the first, and its checksum is verified.
        decompressor = lzma.LZMADecompressor(lzma.FORMAT_XZ)
        plain = decompressor.decompress(header + packed, max_length=size + 1)
        if len(plain) != size:
            raise lzma.LZMAError("a block does not have the size that the index gives")
        return plain

    threads = min(host.cores(), _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        ahead: collections.deque[Future[bytes]] = collections.deque()
        for block in blocks:
            ahead.append(pool.submit(unpack, file.read(block.packed_bytes), block.plain_bytes))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def _blocks(file: int) -> list[_Block]:
    """From the index at the file's end. None are found unless the file is one whole stream."""
    size = os.fstat(file).st_size
    if size < 2 * _END_BYTES or os.pread(file, len(_MAGIC), 0) != _MAGIC:
        return []
    footer = os.pread(file, _END_BYTES, size - _END_BYTES)
    index_bytes = (int.from_bytes(footer[4:8], "little") + 1) * 4
    blocks_bytes = size - 2 * _END_BYTES - index_bytes
    if not footer.endswith(b"YZ") or index_bytes > _MAX_INDEX_BYTES or blocks_bytes < 0:
        return []
    index = os.pread(file, index_bytes, _END_BYTES + blocks_bytes)
    if zlib.crc32(index[:-4]) != int.from_bytes(index[-4:], "little"):
        return []
    numbers = _numbers(index[1:-4])
    records = zip(range(next(numbers, 0)), numbers, numbers, strict=False)
    blocks = [_Block(packed + -packed % 4, plain) for _, packed, plain in records]
    return blocks if sum(block.packed_bytes for block in blocks) == blocks_bytes else []


def _numbers(data: bytes) -> Iterator[int]:
    """Seven bits a byte, the lowest first."""
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0
        elif shift >= 63:
            return
