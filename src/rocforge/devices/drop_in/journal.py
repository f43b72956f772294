"""What happened on the emulated GPUs of one run.

A worker writes each entry before it answers its process, so no end of that process can lose it.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec


class Started(msgspec.Struct, tag=True):
    kernel: str


class Ended(msgspec.Struct, tag=True):
    kernel: str
    instructions: int
    seconds: float


class Finding(msgspec.Struct, tag=True):
    """A fault or a warning. `report` is all its text, and `facts` those of a kernel's `Fault`."""

    is_fault: bool
    kind: str
    kernel: str
    message: str
    hint: str = ""
    report: str = ""
    source: str | None = None
    test: str = ""
    saved: str | None = None
    facts: dict[str, Any] = {}


Entry = Started | Ended | Finding


class Journal:
    def __init__(self, folder: Path) -> None:
        # The pytest plugin follows the faults, which are few.
        self._faults, self._others = folder / "faults.jsonl", folder / "journal.jsonl"

    def add(self, entry: Entry) -> None:
        path = self._faults if isinstance(entry, Finding) and entry.is_fault else self._others
        line = msgspec.json.encode(_as_utf8(msgspec.to_builtins(entry))) + b"\n"
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "wb", buffering=len(line) + 1) as file:  # one write
            file.write(line)

    def read(self) -> Iterator[Entry]:
        decoder = msgspec.json.Decoder(Entry)
        for path in filter(Path.exists, (self._faults, self._others)):
            with path.open("rb") as file:
                yield from map(decoder.decode, file)


def _as_utf8(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON cannot hold the stray bytes that a file's name may have."""
    return {
        name: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for name, value in fields.items()
    }
