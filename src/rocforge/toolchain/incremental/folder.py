"""Tells CMake and Ninja what has changed since a kept build folder was last used.

Left alone, Ninja sees only files that are newer than what was made from them, and CMake keeps its
old answers. Here each input has a stamp, which any write, move or new link changes.
"""

import contextlib
import json
import os
import stat
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.store import trees
from rocforge.store.keys import describe
from rocforge.toolchain.incremental.graph import Graph

Stamp = list[int]  # the time of the last change, the inode and the size

_ABSENT: Stamp = []
_UNKNOWN: Stamp = [-1]  # it changed during a build


class Inputs:
    """The files to watch besides those that Ninja knows. By default, rocforge's own copies."""

    def __init__(self, *roots: Path) -> None:
        self._roots = roots

    def listed(self) -> set[str]:
        """Those that are known without a build."""
        return {f"{root}/{name}" for root in self._roots for name in trees.walk(root)}

    def discovered(self, graph: Graph) -> set[str]:
        """Those that the last configure and build have shown."""
        return set()

    def time_of(self, status: os.stat_result) -> int:
        """When a file last changed. Not its ctime, which each new hard link would move."""
        return status.st_mtime_ns

    def may_steer_cmake(self, edited: Collection[str]) -> bool:
        """Whether CMake may have read one of these files, which are also compiled."""
        return bool(edited)


@dataclass
class _State:
    options: str = ""  # of the last configure, if that succeeded
    started: int = 0  # when a build began that is not settled yet
    stamps: dict[str, Stamp] = field(default_factory=dict)  # what the outputs were made from
    written: dict[str, tuple[str, int]] = field(default_factory=dict)  # by CMake: contents, time
    generated: list[str] = field(default_factory=list)  # by CMake or by Ninja


class KeptFolder:
    """Call `refresh` before Ninja runs, and `settle` after it."""

    def __init__(self, build: Path, inputs: Inputs, fixed: Iterable[Path] = ()) -> None:
        """Nothing below the `fixed` folders ever changes."""
        self._build = build
        self._inputs = inputs
        self._fixed = tuple(f"{form}/" for path in fixed for form in (path, path.resolve()))
        self._record = build / "rocforge-state.json"
        self._state = _State()
        self.read: set[str] = set()  # all that is known to have been read or looked for

    def refresh(self, options: str, configure: Callable[[], None]) -> None:
        """Configures if need be, and has Ninja run each step that a change reaches."""
        state = self._load()
        if state.started:  # the last build was cut short
            self.settle()
        state.started = time.time_ns()
        graph = self._graph() if state.options == options else None
        before = self._stamps({*state.stamps, *self._inputs.listed(), *self._read_by(graph)})
        edited, others = self._changes(before)
        is_compiled = graph and all(path in graph.reported for path in edited)
        if not (graph and is_compiled) or others or self._inputs.may_steer_cmake(edited):
            self._configure(configure)
            graph = Graph(self._build, self._fixed)
            edited, others = self._changes(self._stamps(self._read_by(graph)) | before)
        generated = graph.outputs | {f"{self._build}/{name}" for name in state.written}
        self._forget(graph, edited, others, generated.difference(state.generated))
        state.options, state.stamps, state.generated = options, before, sorted(generated)
        self._save()

    def settle(self) -> None:
        """Takes in the inputs that the build has discovered."""
        if not (self._state.options and (graph := self._graph())):
            return
        self.read = self._read_by(graph)
        stamps, listed = self._state.stamps, self._inputs.listed()
        moved = tuple(f"{path}/" for path in self.disturbed())
        for path, stamp in self._stamps(self.read.difference(stamps)).items():
            is_newer = stamp[0] >= self._state.started if stamp else path in graph.reported
            is_unknown = is_newer or path in listed or path.startswith(moved)
            stamps[path] = _UNKNOWN if is_unknown else stamp
        needed = self.read | listed | self.disturbed()
        self._state.stamps = {path: stamps[path] for path in needed.intersection(stamps)}
        self._state.started = 0
        self._save()

    def disturbed(self) -> set[str]:
        """The inputs that have changed since `refresh`, even if they have been changed back."""
        edited, others = self._changes(self._stamps({*self._state.stamps, *self._inputs.listed()}))
        return edited | others

    def is_current(self) -> bool:
        """Whether no input has changed since the folder was last used."""
        return bool(self._load().options) and not self.disturbed()

    def _graph(self) -> Graph | None:
        return Graph(self._build, self._fixed) if (self._build / "build.ninja").exists() else None

    def _stamps(self, paths: Iterable[str]) -> dict[str, Stamp]:
        return _stamps(paths, self._inputs.time_of)

    def _read_by(self, graph: Graph | None) -> set[str]:
        if not graph:
            return set()
        paths = {*graph.reported, *graph.declared, *self._inputs.discovered(graph)}
        ours = (*self._fixed, f"{self._build}/", f"{self._build.resolve()}/")
        return {path for path in paths if not f"{path}/".startswith(ours)}

    def _changes(self, now: dict[str, Stamp]) -> tuple[set[str], set[str]]:
        """The files that were edited, and those that came, went or may have done either."""
        old = {path: self._state.stamps.get(path, _ABSENT) for path in now}
        changed = {path for path in now if now[path] != old[path]}
        edited = {path for path in changed if len(now[path]) > 1 and len(old[path]) > 1}
        return edited, changed - edited

    def _configure(self, configure: Callable[[], None]) -> None:
        """CMake finds none of its old files. Those that it writes as they were keep their time."""
        state = self._state
        self._build.mkdir(parents=True, exist_ok=True)
        present = set(trees.walk(self._build))
        old = state.written | self._describe(present.intersection(state.written))
        state.options, state.written = "", old
        self._save()
        for name in old:
            (self._build / name).unlink(missing_ok=True)
        others = set(trees.walk(self._build))
        try:
            configure()
        finally:
            written = set(trees.walk(self._build)) - others
            new = self._describe(name for name in written if not _outlives_configure(name))
            state.written = new | old
            self._save()
        for name, (contents, _) in new.items():
            is_same = name in old and old[name][0] == contents
            moment = old[name][1] if is_same else state.started
            os.utime(self._build / name, ns=(moment, moment), follow_symlinks=False)
        state.written = new

    def _describe(self, names: Iterable[str]) -> dict[str, tuple[str, int]]:
        paths = {name: self._build / name for name in names}
        return {name: (str(describe(p)), p.lstat().st_mtime_ns) for name, p in paths.items()}

    def _forget(self, graph: Graph, edited: set[str], others: set[str], new: set[str]) -> None:
        """Takes the stale steps out of Ninja's log, and removes what no step makes any more."""
        log = self._build / ".ninja_log"
        lines = os.fsdecode(log.read_bytes()).splitlines(keepends=True) if log.exists() else []
        made = {line: graph.absolute(line.split("\t")[3]) for line in lines if line.count("\t") > 3}
        if not made:
            return
        stale = {output for path in edited | others for output in graph.readers(path)}
        unreported = (edited | others).difference(graph.reported)
        stale.update(output for path in others | unreported | new for output in graph.seekers(path))
        if unreported:
            stale |= graph.unreporting
        for path in map(Path, set(made.values()) - graph.outputs):
            is_cmakes = os.path.relpath(path, self._build) in self._state.written
            if path.is_relative_to(self._build) and not is_cmakes and os.path.lexists(path):
                trees.discard(path)
        kept = graph.outputs - stale
        text = "".join(line for line in lines if line not in made or made[line] in kept)
        trees.write_whole(log, os.fsencode(text))

    def _load(self) -> _State:
        exists = self._record.exists()
        self._state = _State(**json.loads(self._record.read_text())) if exists else _State()
        return self._state

    def _save(self) -> None:
        trees.write_whole(self._record, json.dumps(vars(self._state)).encode())


def _outlives_configure(name: str) -> bool:
    """Those files do that Ninja keeps track of, and what FetchContent has downloaded."""
    is_tracked = name.endswith((".ninja", "cmake_install.cmake", "CTestTestfile.cmake"))
    return is_tracked or name.startswith((".ninja_", "_deps/"))


def _stamps(paths: Iterable[str], time_of: Callable[[os.stat_result], int]) -> dict[str, Stamp]:
    """A link on the way to a file counts as a part of it."""
    relinked = {"": 0}

    def time_of_links(path: str) -> int:
        if path not in relinked:
            relinked[path] = time_of_links(path.rpartition("/")[0])
            if stat.S_ISLNK((status := os.lstat(path)).st_mode):
                relinked[path] = max(relinked[path], status.st_ctime_ns)
        return relinked[path]

    def stamp(path: str) -> Stamp:
        with contextlib.suppress(OSError):
            status, linked = Path(path).stat(), time_of_links(path)
            if stat.S_ISREG(status.st_mode):
                return [max(time_of(status), linked), status.st_ino, status.st_size]
            return [linked]
        return _ABSENT

    return {path: stamp(path) for path in paths}
