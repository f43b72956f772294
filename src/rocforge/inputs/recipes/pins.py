"""Reads the commit of LLVM from the file in which a project keeps it."""

import json
import re
from pathlib import Path

from rocforge.core import documents
from rocforge.core.errors import UsageError, suggest

_REF = re.compile(r"\w[\w./+@-]{0,254}", re.ASCII)


class _Pairs(list[tuple[str, object]]):
    """A JSON object, in which a repeated key still shows."""


def read(file: Path, key: str = "") -> str:
    """The file's only line or, with a `key` such as `a.b`, that value of a JSON file."""
    content = documents.read_text(file, "the pin file")
    ref = (_value_of(file, content, key) if key else _only_line(file, content)).strip()
    if not _REF.fullmatch(ref):
        place = f"{key} in {file}" if key else file
        raise UsageError(
            f"{place} is {ref[:80]!r}, which is no commit, tag or branch",
            "write only that there",
        )
    return ref.lower() if re.fullmatch(r"[0-9A-Fa-f]{40}", ref) else ref


def _only_line(file: Path, content: str) -> str:
    if content.lstrip().startswith(("{", "[")):
        raise UsageError(f"{file} holds JSON", "name the commit's key too: {file: F, key: a.b}")
    lines = [kept for line in content.splitlines() if (kept := line.partition("#")[0].strip())]
    if len(lines) != 1:
        raise UsageError(
            f"{file} must hold one commit, tag or branch, but has {len(lines)} lines",
            "write one there; a comment starts with #",
        )
    return lines[0].strip("\"'")


def _value_of(file: Path, content: str, key: str) -> str:
    try:  # a short hash may look like a number
        value = json.loads(content, object_pairs_hook=_Pairs, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{file} is not valid JSON: {error}", "mend it, or leave `key` out if it is plain text"
        ) from None
    for name in key.split("."):
        members = _members(value)
        found = [member for each, member in members if each == name]
        if not found:
            hint = suggest(name, dict(members)) if members else "shorten the recipe's `key`"
            raise UsageError(f"{file} has no {key}: {name} is missing", hint)
        if len(found) > 1:
            raise UsageError(f"{file} has the key {name} twice", "keep one of them")
        value = found[0]
    if not isinstance(value, str):
        inner = [f"{key}.{name}" for name, _ in _members(value)]
        raise UsageError(f"{key} in {file} is not text", suggest(key, inner) if inner else "")
    return value


def _members(value: object) -> list[tuple[str, object]]:
    if isinstance(value, _Pairs):
        return value
    return [(str(n), item) for n, item in enumerate(value)] if isinstance(value, list) else []
