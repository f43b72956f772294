"""Digests of the things that keys are made of."""

import hashlib
import json
import os
from pathlib import Path

from rocforge.store.trees import walk


def key_of(*inputs: object) -> str:
    """A key for plain data. The order of a mapping's items does not count."""
    text = json.dumps(inputs, sort_keys=True, default=os.fspath)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def tree_digest(root: Path) -> str:
    return key_of({name: describe(root / name) for name in walk(root)})


def describe(path: Path) -> object:
    """A link's target, or a file's contents and executable bit. Times do not count."""
    if path.is_symlink():
        return str(path.readlink())
    return file_digest(path), bool(path.stat().st_mode & 0o100)
