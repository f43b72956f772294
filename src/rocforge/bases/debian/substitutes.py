"""Remembers which packages were taken for a lock, so that a later run has the same key at once.

The record goes to the shared cache with the toolchain, which spares a new machine the mirror.
"""

import contextlib
from collections.abc import Sequence

import msgspec

from rocforge.inputs.recipes.lock import Package
from rocforge.store import entries, trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind


def key(pinned: Sequence[Package]) -> str:
    return key_of([package.sha256 for package in pinned])


def recall(forge: Forge, pinned: Sequence[Package], may_fetch: bool) -> list[Package]:
    """The store's record, or else the cache's. Empty if there is none."""
    record = forge.store.path(Kind.SUBSTITUTES, key(pinned))
    if record.exists():
        return _decode(record.read_bytes())
    if may_fetch and forge.cache:
        return _decode(forge.cache.pull_record(Kind.SUBSTITUTES, record.name))
    return []


def remember(forge: Forge, pinned: Sequence[Package], selected: Sequence[Package]) -> None:
    record, content = forge.store.path(Kind.SUBSTITUTES, key(pinned)), msgspec.json.encode(selected)
    with contextlib.suppress(OSError):  # a read-only store works without it
        if not forge.store.is_frozen and (not record.exists() or record.read_bytes() != content):
            trees.write_whole(record, content)


def forget(forge: Forge, withdrawn: Package) -> bool:
    """Drops every choice that has this package, and tells whether there was one.

    The records stay, empty, so that the cache's are not taken in their place.
    """
    records = entries.listed(forge.store, [Kind.SUBSTITUTES])
    chosen = [record for record in records if withdrawn in _decode(record.read_bytes())]
    for record in chosen:
        trees.write_whole(record, b"[]")
    return bool(chosen)


def within(forge: Forge, used: Sequence[Package]) -> dict[str, bytes]:
    """The records, by key, that name nothing but these packages."""
    records = {
        path.name: path.read_bytes() for path in entries.listed(forge.store, [Kind.SUBSTITUTES])
    }
    return {name: data for name, data in records.items() if set() < {*_decode(data)} <= {*used}}


def _decode(content: bytes) -> list[Package]:
    try:
        return msgspec.json.decode(content, type=list[Package])
    except (ValueError, msgspec.DecodeError):
        return []
