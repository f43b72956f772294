import lzma
import tempfile
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocforge.inputs.sources import xz

quickly = settings(max_examples=50, deadline=None, database=None)
PARTS = st.lists(st.binary(min_size=1, max_size=300), min_size=2, max_size=6)


def in_blocks(parts):
    """What `xz -T0` writes, spliced from one stream a part, as Python packs a single block."""

    def crc(data):
        return zlib.crc32(data).to_bytes(4, "little")

    blocks, index = b"", bytes([0, len(parts)])
    for part in parts:
        stream = lzma.compress(part, preset=0)
        start = len(stream) - 12 - (int.from_bytes(stream[-8:-4], "little") + 1) * 4
        blocks += stream[12:start]
        index += stream[start + 2 : -16].rstrip(b"\0")
    index += bytes(-len(index) % 4)
    footer = (len(index) // 4).to_bytes(4, "little") + stream[-4:-2]
    return stream[:12] + blocks + index + crc(index) + crc(footer) + footer + b"YZ"


def read(data):
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        blocks = xz.in_parallel(file)
        return list(blocks) if blocks else file.tell()


def test_a_damaged_index_is_not_trusted():
    packed = bytearray(in_blocks([b"\0", bytes(5)]))
    packed[packed.rindex(b"\0\2") + 1] = 3  # the number of blocks
    assert read(packed) == 0


@quickly
@given(PARTS)
def test_blocks_come_out_in_order(parts):
    assert lzma.decompress(in_blocks(parts)) == b"".join(parts)
    assert read(in_blocks(parts)) == parts


@quickly
@given(PARTS, st.data())
def test_damage_never_gives_other_contents(parts, data):
    packed = bytearray(in_blocks(parts))
    packed[data.draw(st.integers(0, len(packed) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        outcome = read(packed)
    except lzma.LZMAError:
        return
    assert outcome in (0, parts)


@pytest.mark.parametrize(
    "data", [b"", b"plain" * 9, lzma.compress(b"one block"), in_blocks([b"a", b"b"]) * 2]
)
def test_any_other_file_is_left_unread(data):
    assert read(data) == 0
