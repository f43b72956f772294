"""Unpacks a source in parts that do not overlap, so that each file is unpacked and stored once.

A part is a top folder, or one of the large test suites. A tree of several parts is made of links
to their files.
"""

import functools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rocforge.core.errors import UsageError
from rocforge.core.steps import Step
from rocforge.inputs.sources import archive, folder, git
from rocforge.inputs.sources.source import Source
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

TEST_SUITES = ("clang/test", "lld/test", "llvm/test")  # four fifths of the files


def unpack(forge: Forge, source: Source, names: Iterable[str]) -> Path:
    """A stored tree that has these files and folders, as far as the source has them."""
    parts = sorted({part_of(name) for name in names})

    def make(tree: Path) -> None:
        require_llvm(forge, source, parts)
        for part in ensure_parts(forge, source, parts).values():
            trees.clone(part, tree)

    return forge.store.ensure(Kind.SOURCES, key_of(source.identity, "parts", parts), make)


def require_llvm(forge: Forge, source: Source, names: Iterable[str]) -> None:
    """Unpacks what is missing of these files and folders, and refuses a source that has none."""
    parts = sorted({part_of(name) for name in names})
    entries = {part: forge.store.path(Kind.UNPACKED, _key(source, part)) for part in parts}
    ensure_parts(forge, source, [part for part in parts if not entries[part].exists()])
    if not any(os.path.lexists(entry / part) for part, entry in entries.items()):
        raise UsageError(
            f"{source.spec} has none of {', '.join(parts)}", "name the root of an llvm-project tree"
        )


def ensure_parts(forge: Forge, source: Source, names: Iterable[str]) -> dict[str, Path]:
    """The stored parts that hold these names. The source is read once for all that are missing."""
    # In this order, a test suite moves out before the folder that it lies in.
    store, parts = forge.store, sorted({part_of(name) for name in names}, reverse=True)
    if not all(store.has(Kind.UNPACKED, _key(source, part)) for part in parts):
        with store.lock(Kind.UNPACKED, key_of(source.identity)), store.scratch() as scratch:
            if missing := [p for p in parts if not store.has(Kind.UNPACKED, _key(source, p))]:
                with forge.step("Unpack the source") as step:
                    _extract(step, source, missing, scratch)
            for part in missing:
                store.ensure(
                    Kind.UNPACKED, _key(source, part), functools.partial(_take, scratch, part)
                )
    return {part: store.path(Kind.UNPACKED, _key(source, part)) for part in parts}


def part_of(name: str) -> str:
    suites = (suite for suite in TEST_SUITES if f"{name}/".startswith(f"{suite}/"))
    return next(suites, name.partition("/")[0])


def _key(source: Source, part: str) -> str:
    return key_of(source.identity, part)


def _take(extracted: Path, part: str, entry: Path) -> None:
    if os.path.lexists(extracted / part):
        (entry / part).parent.mkdir(exist_ok=True)
        (extracted / part).rename(entry / part)
        trees.seal(entry)


def _extract(step: Step, source: Source, parts: Sequence[str], target: Path) -> None:
    wanted = [part for part in parts if "/" not in part or part.partition("/")[0] not in parts]
    without = [suite for suite in TEST_SUITES if suite not in parts]
    if source.spec.git:
        git.unpack(step, source.location, source.identity, wanted, target, without)
    elif source.spec.path:
        files = {name: found for name, found in source.files.items() if part_of(name) in parts}
        folder.copy(source.location, files, target)
    else:
        archive.unpack(step, source.location, wanted, target, without)
