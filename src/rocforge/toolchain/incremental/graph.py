"""What the steps of a Ninja build read and write. Every path is absolute."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rocforge.core import cmake, host, process

_STATEMENT = re.compile(r"^build ((?:\$.|[^:$\n])+): (\S+)(.*)((?:\n  .*)*)", re.MULTILINE)
_NINJA_WORD = re.compile(r"(?:\$.|[^ $])+")
_SHELL_WORD = re.compile(r'(?:"[^"]*"|\\.|[^\s"\\])+')
_SEARCH_FLAG = re.compile(rf"\s-(?:I|isystem|iquote|idirafter) ?({_SHELL_WORD.pattern})")
_DEPFILE = re.compile(r"\n  (depfile|DEP_FILE) =")
# As C, TableGen and the assembler ask for a file, and `__has_include` too.
_INCLUDE = re.compile(rb'(?:include(?:_next)?|embed|incbin)[ \t(\\]*["<]([^">\\\n\0]{1,255})')


class Graph:
    """Joins CMake's `build.ninja` with what the compilers have reported to Ninja.

    Files below the `fixed` folders never change, and so are not searched for includes.
    """

    def __init__(self, build: Path, fixed: tuple[str, ...] = ()) -> None:
        self.reported: dict[str, list[str]] = defaultdict(list)  # the outputs made from each file
        self.declared: dict[str, list[str]] = defaultdict(list)
        self.outputs: set[str] = set()
        self.unreporting: set[str] = set()  # the outputs of steps that may read anything
        self._search_folders: set[str] = set()
        self._build = build
        self._fixed = fixed
        self.absolute = functools.cache(lambda name: os.path.normpath(build / name))
        self._read_manifest()
        self._read_reports()

    def readers(self, path: str) -> list[str]:
        return [*self.reported.get(path, ()), *self.declared.get(path, ())]

    def seekers(self, path: str) -> Iterator[str]:
        """The outputs that may differ if there is a file at `path`, as it hides another."""
        names, last = list(self._names_of(path)), Path(path).name
        for file in self._by_name.get(last, ()):
            if file != path and file.endswith(tuple(f"/{name}" for name in names)):
                yield from self.reported[file]
        for file, name in self._includes.get(last, ()):
            if name in names or str(Path(file).parent / name) == path or "./" in name:
                yield from self.reported[file]

    def sought(self) -> set[str]:
        """Where a compiler may have looked for a file. A missing folder stands for all in it."""
        includes = [include for same in self._includes.values() for include in same]
        names = {name for _, name in includes}
        for file in self.reported:
            # One in a folder that the compiler adds by itself is like stdio.h or sys/types.h.
            usual = [Path(file).name, "/".join(Path(file).parts[-2:])]
            names.update(list(self._names_of(file)) or usual)
        folders = [f for f in self._search_folders if not f"{f}/".startswith(self._fixed)]
        places = {(folder, name) for folder in folders for name in names}
        places |= {(str(Path(file).parent), name) for file, name in includes}
        return {_as_far_as_it_exists(folder, name) for folder, name in places}

    def _names_of(self, path: str) -> Iterator[str]:
        """How an include can spell it."""
        for slash in re.finditer("/", path):
            if path[: slash.start()] in self._search_folders:
                yield path[slash.end() :]

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in self.reported:
            found[Path(file).name].append(file)
        return found

    @functools.cached_property
    def _includes(self) -> dict[str, list[tuple[str, str]]]:
        """Each file with a name that it asks for, by the last part of that name."""
        found = defaultdict(list)
        for file in map(Path, self.reported):
            is_text = not {".a", ".gch", ".o", ".pch", ".so"}.intersection(file.suffixes)
            if is_text and not str(file).startswith(self._fixed) and file.is_file():
                for name in map(os.fsdecode, _INCLUDE.findall(file.read_bytes())):
                    found[Path(name).name].append((str(file), name))
        return found

    def _read_manifest(self) -> None:
        manifest = os.fsdecode((self._build / "build.ninja").read_bytes())
        for targets, rule, inputs, variables in _STATEMENT.findall(manifest):
            if rule == "phony":
                continue
            outputs = self._paths(targets.replace("${cmake_ninja_workdir}", ""))
            self.outputs.update(outputs)
            read = self._paths(inputs.partition(" || ")[0])
            if rule == "RERUN_CMAKE":  # which is not left to Ninja
                outputs = []
            variables = _unescape(variables)
            folders = map(_unquote, _SEARCH_FLAG.findall(variables))
            self._search_folders.update(map(self.absolute, folders))
            if rule == "CUSTOM_COMMAND":
                words = (_unquote(w).rpartition("=")[2] for w in _SHELL_WORD.findall(variables))
                read += [word for word in words if word.startswith("/") and is_file(word)]
            is_archive, reports = "STATIC_LIBRARY" in rule, _DEPFILE.search(variables)
            if not (is_archive or reports):
                self.unreporting.update(outputs)
            for path in read:
                self.declared[path] += outputs

    def _read_reports(self) -> None:
        command: process.Argv = [host.tool("ninja"), "-C", self._build, "-t", "deps"]
        listing = process.run(command, env=cmake.ENVIRONMENT, decode=os.fsdecode).stdout
        for report in re.finditer(r"^(\S.*): #deps .*((?:\n    .*)*)", listing, re.MULTILINE):
            output = self.absolute(report[1])
            for name in report[2].split("\n    ")[1:]:
                self.reported[self.absolute(name)].append(output)

    def _paths(self, text: str) -> list[str]:
        return [self.absolute(_unescape(w)) for w in _NINJA_WORD.findall(text) if w != "|"]


def is_file(path: str) -> bool:
    """Takes any text, also one that is too long for a path."""
    return os.path.isfile(path)  # noqa: PTH113


def _as_far_as_it_exists(folder: str, name: str) -> str:
    path = "" if name.startswith("/") else folder
    for part in filter(None, name.split("/")):
        path = f"{path}/{part}"
        if not os.path.lexists(path):
            break
    return path


def _unescape(text: str) -> str:
    return re.sub(r"\$([ :$])", r"\1", text)


def _unquote(word: str) -> str:
    return re.sub(r'\\(.)|"', r"\1", word)
