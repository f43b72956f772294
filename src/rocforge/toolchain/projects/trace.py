"""What a project's CMake code has read or asked about, from CMake's trace."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.core import host
from rocforge.toolchain.incremental.graph import is_file

_READING = {"configure_file", "execute_process", "file", "install", "try_compile", "try_run"}
_NOT_READING = {"APPEND", "MAKE_DIRECTORY", "REAL_PATH", "RELATIVE_PATH", "REMOVE", "WRITE"}
_COPYING_FOLDERS = (["install", "DIRECTORY"], ["file", "COPY"], ["file", "INSTALL"])
_TESTS_OF_PATHS = {"EXISTS", "IS_DIRECTORY", "IS_EXECUTABLE", "IS_READABLE", "IS_SYMLINK"}
_GLOB_FLAGS = {"CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS", "LIST_DIRECTORIES", "RELATIVE"}
_WANTED = {*_READING, "aux_source_directory", "elseif", "if", "include"}


@dataclass
class Trace:
    """Paths are absolute. CMake itself names the scripts that it ran, in `build.ninja`."""

    files: list[str] = field(default_factory=list)  # which need not exist
    globs: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)  # the folders in which it ran git
    runs_programs: bool = False  # which may read anything


def arguments(file: Path) -> list[str]:
    """Those that make CMake write its trace to `file`."""
    quiet = "-Wno-dev"  # a trace turns on every policy warning
    return [quiet, "--trace-expand", "--trace-format=json-v1", f"--trace-redirect={file}"]


def read(file: Path, source: Path, toolchain: Path) -> Trace:
    trace = Trace()
    for script, folder, words in _calls(file, source):
        if words[0] == "execute_process" and not script.startswith(f"{toolchain}/"):
            trace.runs_programs = True
            if any(Path(word).name == "git" for word in words):
                named = [
                    b for a, b in itertools.pairwise(words) if a in ("WORKING_DIRECTORY", "-C")
                ]
                trace.repositories += [str(folder / name) for name in named or ["."]]
        globs = list(_globs(folder, words))
        trace.globs += globs
        trace.files += _files(folder, words)
        if words[:2] in _COPYING_FOLDERS:
            trace.files += [path for pattern in globs for path in matches(pattern)]
    return trace


def matches(pattern: str) -> list[str]:
    return sorted(map(str, Path("/").glob(pattern.lstrip("/") or "*")))


def _calls(file: Path, source: Path) -> Iterator[tuple[str, Path, list[str]]]:
    """The script, the current source folder, and the command with its arguments."""
    modules = f"{host.cmake().resolve().parent.parent}/share/"
    folders: dict[int, str] = {}
    root = ""

    def real(text: str) -> str:
        """JSON cannot hold a name that is not UTF-8."""
        utf8 = text.encode(errors="replace")
        return os.fsdecode(utf8.replace(root.encode(errors="replace"), bytes(source.parent)))

    with file.open(errors="replace") as lines:
        for call in map(json.loads, itertools.islice(lines, 1, None)):
            root = root or str(Path(call["file"]).parent.parent)
            depth = call["global_frame"] - call["frame"]
            if call["frame"] == 1 and call["file"].endswith("/CMakeLists.txt"):
                folders[depth] = call["file"]
            if call["cmd"].lower() in _WANTED and not call["file"].startswith(modules):
                words = [real(word) for text in call["args"] for word in text.split(";") if word]
                folder = Path(real(folders.get(depth, call["file"]))).parent
                yield real(call["file"]), folder, [call["cmd"].lower(), *words]


def _files(folder: Path, words: list[str]) -> list[str]:
    command, *rest = words
    if command in ("if", "elseif"):
        return [str(folder / b) for a, b in itertools.pairwise(rest) if a in _TESTS_OF_PATHS]
    if command == "include" and "OPTIONAL" in rest:
        return [str(folder / rest[0])]
    if command in _READING and _NOT_READING.isdisjoint(rest[:1]):
        paths = (str(folder / re.sub(r"^-[\w-]+=", "", word)) for word in rest)
        return list(filter(is_file, paths))
    return []


def _globs(folder: Path, words: list[str]) -> Iterator[str]:
    if words[0] == "aux_source_directory":
        yield str(folder / words[1] / "*")
    elif words[:2] in _COPYING_FOLDERS:
        sources = itertools.takewhile(lambda word: word not in ("DESTINATION", "TYPE"), words[2:])
        yield from (str(folder / name / "**/*") for name in sources if (folder / name).is_dir())
    elif words[:2] in (["file", "GLOB"], ["file", "GLOB_RECURSE"]):
        for previous, word in itertools.pairwise(words[2:]):
            if word in _GLOB_FLAGS or previous in ("LIST_DIRECTORIES", "RELATIVE"):
                continue
            pattern = folder / re.sub(r"\*+", "*", word)
            if words[1] == "GLOB":
                yield str(pattern)
                continue
            roots = [pattern.parent]
            if "FOLLOW_SYMLINKS" in words:
                below = map(Path, matches(f"{pattern.parent}/**/*"))
                roots += [path for path in below if path.is_symlink() and path.is_dir()]
            yield from (str(root / "**" / pattern.name) for root in roots)
