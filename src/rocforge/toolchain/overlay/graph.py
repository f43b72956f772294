"""What LLVM's own CMake says is built from what, as read back from Ninja."""

import json
import re
import shlex
from pathlib import Path

from msgspec import Struct

from rocforge.core import host
from rocforge.core.steps import Step

_NOT_GENERATED_CODE = re.compile(r"^/|(^|/)CMakeFiles/|\.(md|util)$|/no-output$")


class Compile(Struct):
    source: str
    command: str  # as CMake quoted it: splitting a thousand of these would take seconds

    def flags(self) -> list[str]:
        """The compiler and its options, without the input and the outputs."""
        argv = shlex.split(self.command)
        return argv[: argv.index("-MD")]


class Graph(Struct):
    """Outputs are named relative to the build folder, which is laid out like a prefix."""

    compiles: dict[str, Compile] = {}
    archives: dict[str, list[str]] = {}  # their objects, in order
    links: dict[str, list[str]] = {}  # their commands
    symlinks: dict[str, str] = {}
    generated: list[str] = []
    exported: list[str] = []  # what MLIRTargets.cmake promises

    def inputs(self, output: str) -> list[str]:
        """The objects and libraries of this graph that go into an archive or a binary."""
        if output in self.archives:
            return self.archives[output]
        known = (self.compiles, self.archives, self.links)
        words = (word for word in self.links[output] if word != output)
        return [word for word in words if any(word in table for table in known)]


def export_files(build: Path) -> list[Path]:
    """The CMake package files, as they would be installed."""
    folder = build / "cmake/modules/CMakeFiles"
    return [folder / "MLIRConfig.cmake", *sorted(folder.glob("Export/*/MLIRTargets*.cmake"))]


def read(step: Step, build: Path) -> Graph:
    def ask(*tool: str) -> str:
        return step.run([host.tool("ninja"), "-C", build, "-t", *tool], log_output=False).stdout

    edges = {edge["output"]: edge for edge in json.loads(ask("compdb", "-x"))}
    graph = Graph()
    for line in ask("targets", "all").splitlines():
        output, _, rule = line.rpartition(": ")
        if rule == "CUSTOM_COMMAND" and not _NOT_GENERATED_CODE.search(output):
            graph.generated.append(output)
        elif "_COMPILER__" in rule:
            graph.compiles[output] = Compile(edges[output]["file"], edges[output]["command"])
        elif "_STATIC_LIBRARY_LINKER__" in rule:
            words = shlex.split(edges[output]["command"])
            graph.archives[output] = [word for word in words if word.endswith(".o")]
        elif "_LINKER__" in rule and output in edges:
            words = shlex.split(edges[output]["command"])[2:]  # after ": &&"
            graph.links[output] = words[: words.index("&&")]
        elif rule == "CMAKE_SYMLINK_LIBRARY" and output in edges:
            graph.symlinks[output] = Path(edges[output]["file"]).name
    for file in export_files(build):
        graph.exported += re.findall(r'LOCATION_\w+ "\$\{_IMPORT_PREFIX\}/(.+)"', file.read_text())
    return graph
