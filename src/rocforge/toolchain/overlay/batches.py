"""Works out which files lie in which batch, for a prefix that has lost rocforge's record of that.

A source build compiles several files into one object, which has only its library's name.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from rocforge.bases.base import cannot_overlay
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, process
from rocforge.toolchain import archives
from rocforge.toolchain.archives import Member

_BATCH = re.compile(r".+-\d+\.cpp\.o")
_DEFINITION = re.compile(rb"^(?:[A-Za-z][^(;=\n]*?[ *&:])??(?:(\w+)::)?(\w+)\([^;{]*\{", re.M)
_STRONG = "BDRT"  # in llvm-nm's letters: defined, and for other objects too, but in one place only


def infer(
    archive: Path, sources: Mapping[str, str], text_of: Callable[[str], bytes]
) -> list[list[str]] | None:
    """The objects in each member, given each object's source. None if they cannot be these.

    An object that leaves no trace in any batch is listed in all of them.
    """
    members = archives.members(archive)
    named = defaultdict(list)
    for name in sources:
        named[posixpath.basename(name)].append(name)
    alone = {m: named[m.name] for m in members if m.name in named}
    batches = [member for member in members if member not in alone]
    if not (batches and all(_BATCH.fullmatch(member.name) for member in batches)):
        return None

    # Of two files with one name, either may be the member that has this name.
    certain = {objects[0] for objects in alone.values() if len(objects) == 1}
    found: dict[Member, list[str]] = {m: alone.get(m, [])[:] for m in members}
    place = _placer(archive, batches)
    for name in (name for name in sources if name not in certain):
        is_namesake = any(name in objects for objects in alone.values())
        home = None if is_namesake else place(sources[name], text_of)
        for member in [home] if home else batches:
            found[member].append(name)
    return list(found.values()) if all(found.values()) else None


def unplaced(members: Sequence[Sequence[str]]) -> list[str]:
    return [name for name, n in Counter(name for each in members for name in each).items() if n > 1]


def settle(
    tools: Toolchain,
    archive: Path,
    members: Sequence[Sequence[str]],
    compiled: Mapping[str, Path],
    stale: Collection[str],
) -> list[list[str]]:
    """Places objects by their symbols, once they have been compiled."""
    index, settled = archives.index(archive), [list(objects) for objects in members]
    for name, file in compiled.items():
        symbols = _symbols(tools, file)
        homes = {n for symbol, kind in symbols if kind in _STRONG for n in index.get(symbol, ())}
        possible = [n for n, objects in enumerate(members) if name in objects]
        if not symbols and name not in stale:  # it is for another platform: any batch will do
            homes = {possible[-1]}
        if len(homes) == 1 and homes <= set(possible):
            for position in set(possible) - homes:
                settled[position].remove(name)
    return settled if all(settled) else [list(objects) for objects in members]


def require_no_old_copy(tools: Toolchain, archive: Path) -> None:
    """Had a file been looked for in the wrong batch, the right one would still define its names."""
    defined = Counter(symbol for symbol, kind in _symbols(tools, archive) if kind in _STRONG)
    if twice := [symbol for symbol, count in defined.items() if count > 1]:
        raise cannot_overlay(f"it is unclear which object of {archive.name} defines {twice[0]}")


def _placer(
    archive: Path, batches: Sequence[Member]
) -> Callable[[str, Callable[[str], bytes]], Member | None]:
    if len(batches) == 1:
        return lambda *_: batches[0]
    members = archives.members(archive)
    asserted = {member: set(_named_files(member.read())) for member in batches}
    symbols: dict[Member, list[str]] = defaultdict(list)
    for symbol, positions in archives.index(archive).items():
        for position in positions:
            symbols[members[position]].append(symbol)
    defined = {member: " ".join(names) for member, names in symbols.items()}

    def place(source: str, text_of: Callable[[str], bytes]) -> Member | None:
        ending = "/".join(source.split("/")[-2:])
        homes: Collection[Member] = [batch for batch in batches if ending in asserted[batch]]
        if len(homes) != 1:
            definers = (
                [member for member, names in defined.items() if mangled in names]
                for mangled in _definitions(text_of(source))
            )
            homes = {each[0] for each in definers if len(each) == 1}
        home = next(iter(homes), None)
        return home if len(homes) == 1 and home in batches else None

    return place


def _named_files(code: bytes) -> Iterator[str]:
    """An assertion holds the name of its file. Gives each with its folder."""
    for end in re.finditer(rb"\.cpp\0", code):
        text = code[max(0, end.start() - 200) : end.end() - 1].rpartition(b"\0")[2]
        yield "/".join(text.decode(errors="replace").split("/")[-2:])


def _definitions(text: bytes) -> set[str]:
    """A part of the symbol of each method, and of each function that is named with its scope."""
    names = [(scope.decode(), name.decode()) for scope, name in _DEFINITION.findall(text) if scope]
    return {f"{len(scope)}{scope}{len(name)}{name}E" for scope, name in names}


def _symbols(tools: Toolchain, file: Path) -> list[tuple[str, str]]:
    command: process.Argv = [tools.tool("llvm-nm"), "--defined-only", "--portability", file]
    listing = process.run(command, env=cmake.ENVIRONMENT).stdout
    return re.findall(r"(?m)^(\S+) (\w) ", listing)
