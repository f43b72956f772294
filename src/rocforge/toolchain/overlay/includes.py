"""Which file may include which, read from their text.

The compiler could tell exactly, but only once TableGen has run for every back end, which takes
longer than the rest of an overlay. This errs in one direction only: it follows an include whatever
#if surrounds it, and looks for it in the include folders of all commands.
"""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

# Covers #include, __has_include and TableGen's include. A name keeps its opening quote or bracket.
_INCLUDE = re.compile(rb'include\w*[ \t(]*(["<][^"<>\s\\]+)[">]')
# As in `#define GET_PASS_REGISTRY "AMDGPUPassRegistry.def"`, which a header then includes.
_NAME_IN_MACRO = re.compile(rb'#define \w+[\s\\]+("[\w/.-]+\.(?:def|inc|h))"')

Spelled = dict[str, list[str]]  # file -> its includes


def spelled_in(text: bytes) -> list[str]:
    found = _INCLUDE.findall(text) + _NAME_IN_MACRO.findall(text)
    return [name.decode(errors="replace") for name in dict.fromkeys(found)]


class Includes:
    """`files` are all that exist or can be generated. `gone` are those that a patch removes."""

    def __init__(
        self,
        spelled: Spelled,
        files: Iterable[str],
        folders: Iterable[str],
        gone: Iterable[str] = (),
    ) -> None:
        self.spelled = dict(spelled)
        self._files = set(files).difference(gone)
        self._folders = set(folders)
        self._named: dict[str, list[str]] = defaultdict(list)
        for name in (*self._files, *gone):
            self._named[name.rpartition("/")[2]].append(name)
        self._includers: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._unindexed = list(spelled.items())  # only `readers` needs the index
        self._in_folders = functools.cache(self._search_folders)

    def add(self, name: str, includes: list[str]) -> None:
        """Records a file's includes. Earlier ones still count: to lose one is a change too."""
        self.spelled[name] = list(dict.fromkeys([*self.spelled.get(name, ()), *includes]))
        self._unindexed.append((name, includes))

    def explore(self, names: Iterable[str], read: Callable[[str], list[str]]) -> set[str]:
        """These files and all that they may read. `read` gives the includes of an unknown one."""
        seen = set(names)
        pending = list(seen)
        while pending:
            name = pending.pop()
            if name not in self.spelled:
                self.add(name, read(name))
            for include in self.spelled[name]:
                for target in self._targets(name, include):
                    if target not in seen:
                        seen.add(target)
                        pending.append(target)
        return seen

    def readers(self, name: str) -> set[str]:
        """This file, and all that may read it."""
        self._index()
        seen, pending = {name}, [name]
        while pending:
            target = pending.pop()
            for includer, include in self._includers.get(target.rpartition("/")[2], ()):
                if includer not in seen and target in self._targets(includer, include):
                    seen.add(includer)
                    pending.append(includer)
        return seen

    def _index(self) -> None:
        for name, includes in self._unindexed:
            for include in includes:
                self._includers[include[1:].rpartition("/")[2]].append((name, include))
        self._unindexed.clear()

    def _targets(self, includer: str, include: str) -> list[str]:
        path = include[1:]
        beside = f"{includer.rpartition('/')[0]}/{path}"
        if "./" in path:
            beside = posixpath.normpath(beside)
        if include[0] == '"' and beside in self._files:
            return [beside]
        is_gone = beside in self._named.get(path.rpartition("/")[2], ())
        return [beside, *self._in_folders(path)] if is_gone else self._in_folders(path)

    def _search_folders(self, path: str) -> list[str]:
        named = self._named.get(path.rpartition("/")[2], ())
        if "./" in path:
            reached = {posixpath.normpath(f"{folder}/{path}") for folder in self._folders}
            return [name for name in named if name in reached]
        return [name for name in named if name.removesuffix(f"/{path}") in self._folders]
