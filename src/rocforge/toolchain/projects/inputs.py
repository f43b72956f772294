"""A project's inputs: the files in its folder, and whatever else its build has read."""

import json
import os
import re
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from rocforge.core import cmake, host, process
from rocforge.store import trees
from rocforge.store.keys import describe
from rocforge.toolchain.incremental.folder import Inputs
from rocforge.toolchain.incremental.graph import Graph, is_file
from rocforge.toolchain.projects import trace
from rocforge.toolchain.projects.trace import Trace

_NOT_SOURCE = re.compile(r"\.git|__pycache__|\.\w+_cache")
_MARKS_OF_OUTPUT = ("CMakeCache.txt", "pyvenv.cfg")


class Extra(NamedTuple):
    """An input that is not among the project's `contents`."""

    kind: Literal["file", "glob", "git"]
    name: str  # relative to the project, or absolute

    def look(self, source: Path) -> object:
        """What is there now."""
        path = source / self.name
        if self.kind == "glob":
            return [os.path.relpath(match, source) for match in trace.matches(str(path))]
        if self.kind == "git":
            git = [
                "git",
                "-C",
                str(path),
                "describe",
                "--always",
                "--tags",
                "--long",
                "--abbrev=40",
            ]
            return process.run(git, env=cmake.ENVIRONMENT, check=False).stdout
        is_readable = os.access(path, os.R_OK)
        return describe(path.resolve()) if is_readable and path.is_file() else is_readable


def contents(source: Path, store: Path) -> dict[str, object]:
    """A digest of each file. A link to a file counts as that file, and any other as its text."""
    return {
        str(path.relative_to(source)): describe(path.resolve() if path.is_file() else path)
        for path in _walk(source, store)
    }


class ProjectInputs(Inputs):
    def __init__(self, source: Path, store: Path, build: Path) -> None:
        self._source = source
        self._store = store
        self._build = build
        self._record = build / "rocforge-trace.json"

    def keep(self, traced: Trace) -> None:
        trees.write_whole(self._record, json.dumps(vars(traced)).encode())

    def listed(self) -> set[str]:
        return set(map(str, _walk(self._source, self._store)))

    def discovered(self, graph: Graph) -> set[str]:
        traced = self._trace()
        globbed = (path for pattern in traced.globs for path in trace.matches(pattern))
        paths = {*traced.files, *globbed, *graph.sought()}
        return {path for path in paths if not path.startswith(("/proc/", "/sys/", "/dev/"))}

    def time_of(self, status: os.stat_result) -> int:
        return status.st_ctime_ns  # which, unlike the other times, no tool can set back

    def may_steer_cmake(self, edited: Collection[str]) -> bool:
        traced = self._trace()
        if traced.repositories or (traced.runs_programs and edited):
            return True
        return not set(map(os.path.realpath, traced.files)).isdisjoint(
            map(os.path.realpath, edited)
        )

    def extras(
        self, read: Collection[str], defines: Mapping[str, str], fixed: Collection[Path]
    ) -> list[Extra]:
        """Those of the inputs that neither `contents` nor the key of the `fixed` folders covers."""
        traced, listed = self._trace(), self.listed()
        ours = (*fixed, *map(Path.resolve, fixed), self._build, self._build.resolve(), *_of_host())
        ignored = (*host.SYSTEM_FOLDERS, *(f"{path}/" for path in ours))
        found = [
            *(Extra("file", p) for p in read if p not in listed and not self._is_listed(Path(p))),
            *(Extra("glob", pattern) for pattern in traced.globs if not self._lists(Path(pattern))),
            *(Extra("git", folder) for folder in traced.repositories),
        ]
        scripts = (
            Path(p) for p in read if p.endswith(("/CMakeLists.txt", ".cmake")) and is_file(p)
        )
        text = " ".join([*defines.values(), *(os.fsdecode(s.read_bytes()) for s in scripts)])
        return sorted(
            {
                Extra(kind, name)
                for kind, path in found
                if Path(path).is_relative_to(self._source) or not f"{path}/".startswith(ignored)
                for name in self._names(Path(path), text)
            }
        )

    def _names(self, path: Path, cmake_code: str) -> Iterable[str]:
        """Where another checkout would find its own: beside it, and perhaps at this very path."""
        if path.is_relative_to(self._source):
            return [str(path.relative_to(self._source))]
        top = re.escape("/" + "".join(path.parts[1:2]))
        may_be_absolute = re.search(rf"(?<![}}.]){top}\b|ENV{{HOME}}", cmake_code)
        return [os.path.relpath(path, self._source), *([str(path)] if may_be_absolute else [])]

    def _is_listed(self, path: Path) -> bool:
        """Whether `contents` would have a file at this path."""
        plain = Path(os.path.normpath(path))
        if not plain.is_relative_to(self._source) or os.path.realpath(path) != str(plain):
            return False
        way = (part for part in (plain, *plain.parents) if self._source in part.parents)
        return not any(_is_left_out(part, self._store) for part in way)

    def _lists(self, pattern: Path) -> bool:
        """Whether `contents` has all that the pattern can match."""
        return self._is_listed(pattern) and not re.search(r"[*?[]", str(pattern.parent))

    def _trace(self) -> Trace:
        return Trace(**json.loads(self._record.read_text())) if self._record.exists() else Trace()


def _walk(folder: Path, store: Path) -> Iterator[Path]:
    """The files and links, outside the build folders and environments that lie among them."""
    for path in folder.iterdir():
        if _is_left_out(path, store):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            yield from _walk(path, store)


def _is_left_out(path: Path, store: Path) -> bool:
    if path == store or _NOT_SOURCE.fullmatch(path.name):
        return True
    return not os.path.islink(path) and any(is_file(f"{path}/{m}") for m in _MARKS_OF_OUTPUT)  # noqa: PTH114


def _of_host() -> list[Path]:
    """CMake, Python and rocforge itself, which lie elsewhere on each machine."""
    python = [Path(sysconfig.get_path(name)) for name in ("include", "platinclude", "scripts")]
    own = Path(__file__).with_name("report-abi.cmake")
    paths = [host.cmake().parent.parent, host.tool("ninja"), Path(sys.executable), *python, own]
    return [form for path in paths for form in (path, path.resolve())]
