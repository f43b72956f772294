"""What LLVM's own CMake says is built from what, as read back from its Ninja file.

No name in a graph depends on where it was configured. Sources and generated files are named from
the workspace's root, as src/... and build/...; objects, archives and binaries are named as in a
prefix. Within a command, `ROOT` stands for the root.
"""

import json
import posixpath
import re
import shlex
import sys
from pathlib import Path

from msgspec import Struct

from rocforge.bases.base import ROOT
from rocforge.core import host
from rocforge.core.steps import Step
from rocforge.toolchain.overlay.projects import GENERATORS

CMAKE, PYTHON = "/@cmake", "/@python"

_CUSTOM_COMMAND = re.compile(r"^build (.*?): CUSTOM_COMMAND(.*)\n  COMMAND = (.*)", re.MULTILINE)
_NOT_GENERATED_CODE = re.compile(r"^/|^bin/|(^|/)CMakeFiles/|\.(md|util)$|/no-output$")


class Compile(Struct, frozen=True, gc=False):
    source: str
    options: str  # the compiler and its options as CMake quoted them, for running in the root

    def flags(self) -> list[str]:
        return shlex.split(self.options)


class Generate(Struct, frozen=True):
    command: str  # for a shell, as CMake wrote it
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    generator: str = ""  # if it is one of LLVM's own programs


class Graph(Struct):
    compiles: dict[str, Compile] = {}
    archives: dict[str, list[str]] = {}  # their objects, in order
    links: dict[str, list[str]] = {}  # their commands
    symlinks: dict[str, str] = {}
    generates: list[Generate] = []
    include_folders: list[str] = []  # of any command
    cmake_inputs: list[str] = []
    exported: dict[str, list[str]] = {}  # by project: the files that its CMake package promises

    def inputs(self, output: str) -> list[str]:
        """The objects and libraries of this graph that go into an archive or a binary."""
        if output in self.archives:
            return self.archives[output]
        known = (self.compiles, self.archives, self.links)
        words = (word for word in self.links[output] if word != output)
        return [word for word in words if any(word in table for table in known)]


def read(step: Step, root: Path) -> Graph:
    """The graph of the build folder in `root`, whose path needs no quoting."""
    programs = {str(host.cmake()): CMAKE, sys.executable: PYTHON}

    def neutral(text: str) -> str:
        for path, name in programs.items():
            text = text.replace(f'"{path}"', name).replace(path, name)
        return text.replace(str(root), ROOT)

    def ask(*tool: str) -> str:
        command: list[str | Path] = [host.tool("ninja"), "-C", root / "build", "-t", *tool]
        return neutral(step.run(command, log_output=False).stdout)

    edges = {edge["output"]: edge for edge in json.loads(ask("compdb", "-x"))}
    text, graph = neutral((root / "build/build.ninja").read_text()), Graph()
    for output, rule in re.findall(r"(?m)^build (\S+)[^:\n]*: (\S+)", text):
        if "_COMPILER__" in rule:
            options = edges[output]["command"].partition(" -MD ")[0].replace(f"{ROOT}/", "")
            graph.compiles[output] = Compile(_name(edges[output]["file"]), options)
        elif "_STATIC_LIBRARY_LINKER__" in rule:
            words = edges[output]["command"].split()
            graph.archives[output] = [word for word in words if word.endswith(".o")]
        elif "_LINKER__" in rule and output in edges:
            words = shlex.split(edges[output]["command"])[2:]  # after ": &&"
            graph.links[output] = words[: words.index("&&")]
    for links, target in re.findall(r"(?m)^build (.*): CMAKE_SYMLINK_LIBRARY (\S+)", text):
        graph.symlinks |= dict.fromkeys(links.split(), posixpath.basename(target))
    graph.generates = [
        each for found in _CUSTOM_COMMAND.findall(text) if (each := _generate(*found))
    ]
    folders = re.findall(rf"-(?:I ?|isystem ){ROOT}/(\S+)", text)
    graph.include_folders = sorted(map(posixpath.normpath, set(folders)))
    if regenerated := re.search(r"(?m)^build build\.ninja.*: RERUN_CMAKE (.*)", text):
        words = regenerated[1].split()
        graph.cmake_inputs = sorted({_name(w) for w in words if w.startswith(f"{ROOT}/src/")})
    return graph


def _generate(outputs: str, inputs: str, command: str) -> Generate | None:
    written = [o for o in outputs.partition(" | ")[0].split() if not _NOT_GENERATED_CODE.search(o)]
    named = [_name(word) for word in inputs.partition(" || ")[0].split() if word != "|"]
    read = [name for name in named if name.startswith(("src/", "build/")) and "/bin/" not in name]
    if not (written and read):
        return None
    command = re.sub(rf" && {CMAKE} -E cmake_transform_depfile .*", "", command)
    for name in GENERATORS:  # which CMake would have built first
        command = command.replace(f"{ROOT}/build/bin/{name} ", f"{ROOT}/generators/{name} ")
    if "/mlir-src-sharder " in command:  # which lacks this option of the real TableGens
        command = command.replace(" -no-warn-on-unused-template-args", "")
    generator = re.search(rf"{ROOT}/generators/(\S+)", command)
    return Generate(
        command.replace("$$", "$"),
        tuple(dict.fromkeys(read)),
        tuple(map(_name, written)),
        generator[1] if generator else "",
    )


def _name(path: str) -> str:
    """From the root. Ninja's relative paths start at the build folder."""
    path = posixpath.normpath(posixpath.join(f"{ROOT}/build", path))
    return path.removeprefix(f"{ROOT}/")
