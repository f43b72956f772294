"""Recognises a file by the ids on a diff's `index` line, which prove what it was made from."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence

_MAX_HASHED_BYTES = 100_000_000  # in the search for one file's added lines


def has_id(content: bytes, blob_id: str) -> bool:
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest().startswith(blob_id)


def added_block(lines: Sequence[bytes], blob_id: str, guesses: Iterable[range]) -> range | None:
    """Of these blocks of lines, the one without which the file has that id."""
    content = b"".join(lines)
    offsets = [0, *itertools.accumulate(map(len, lines))]
    for block in itertools.islice(guesses, _MAX_HASHED_BYTES // (len(content) + 10_000)):
        if has_id(content[: offsets[block.start]] + content[offsets[block.stop] :], blob_id):
            return block
    return None
