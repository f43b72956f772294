"""Finds a built project, although its key depends on what its build has read.

A request's key covers all that is known without a build. If the build reads nothing else, that is
the entry's key too. Otherwise a record under the request's key names the extra inputs, and the
entry's key covers what they hold. So a wrong or missing record costs a build, and nothing more.
"""

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import BuildError
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.store.store import Store
from rocforge.toolchain.projects.inputs import Extra, contents

if TYPE_CHECKING:
    from rocforge.store.cache.client import Cache

LOGIC_VERSION = 3

_IN_ENTRY = "share/rocforge/extra-inputs.json"
_LISTS_IN_A_RECORD = 8


class Request:
    """A project as it is now, with a toolchain and options. The toolchain need not be there yet."""

    def __init__(
        self, store: Store, toolchain: Toolchain, source: Path, defines: Mapping[str, str]
    ) -> None:
        self._store = store
        self._source = source
        # Relative, so that the result works in any store that has the toolchain.
        way_to_llvm = os.path.relpath(toolchain.prefix, store.path(Kind.DIALECTS, "any"))
        files = contents(source, store.root)
        self.key = key_of(LOGIC_VERSION, files, toolchain.key, way_to_llvm, defines)

    def entry(self, extras: Sequence[Extra]) -> Entry:
        """That of a build which reads these, as they are now."""
        seen = [(*extra, extra.look(self._source)) for extra in extras]
        return Entry(Kind.DIALECTS, key_of(self.key, seen) if extras else self.key)

    def find(self, cache: "Cache | None" = None) -> Entry:
        """The entry that the store or the cache has, or else the one that a build should make."""
        known = [*map(self.entry, _stored(self._store, self.key)), self.entry([])]
        for entry in known:
            if self._store.has(*entry):
                return entry
        if cache:
            with contextlib.suppress(BuildError):  # the pull will say what is wrong
                for entry in map(self.entry, _decode(cache.pull_record(Kind.READS, self.key))):
                    if cache.has(*entry):
                        return entry
        return known[0]

    def note_in(self, prefix: Path, extras: Sequence[Extra]) -> None:
        """Lets whoever gets the entry make its record."""
        if extras:
            trees.write_whole(prefix / _IN_ENTRY, json.dumps([self.key, extras]).encode())


def remember(store: Store, prefix: Path) -> None:
    """Makes an entry of the store findable there."""
    if (prefix / _IN_ENTRY).exists():
        key, extras = json.loads((prefix / _IN_ENTRY).read_text())
        if record := _extended(_stored(store, key), extras):
            with contextlib.suppress(OSError):  # a read-only store works without it
                trees.write_whole(store.path(Kind.READS, key), record)


def publish(cache: "Cache", prefix: Path) -> None:
    """Makes an entry that has been pushed findable in the cache."""
    if (prefix / _IN_ENTRY).exists():
        key, extras = json.loads((prefix / _IN_ENTRY).read_text())
        if record := _extended(_decode(cache.pull_record(Kind.READS, key)), extras):
            cache.push_record(Kind.READS, key, record)


def _extended(lists: list[list[Extra]], extras: list[list[str]]) -> bytes:
    """The record with one more list. Empty if it has that already."""
    added = msgspec.convert(extras, list[Extra])
    return b"" if added in lists else json.dumps([added, *lists][:_LISTS_IN_A_RECORD]).encode()


def _stored(store: Store, key: str) -> list[list[Extra]]:
    record = store.path(Kind.READS, key)
    return _decode(record.read_bytes()) if record.exists() else []


def _decode(record: bytes) -> list[list[Extra]]:
    try:
        return msgspec.convert(json.loads(record), list[list[Extra]])
    except (ValueError, msgspec.ValidationError):
        return []
