"""Runs a configured build's own commands for some libraries, and takes their CPU time."""

import json
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.core import host, process
from rocforge.core.steps import Step
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of

_TARGET = re.compile(r"CMakeFiles/([^/]+)\.dir/.*\.(?:o|pch)$")

Command = list[str]


@dataclass(frozen=True)
class Build:
    """What `ninja` would run in a build folder."""

    folder: Path
    environment: process.CleanEnvironment
    compilations: Mapping[str, Sequence[Command]]  # by target
    headers: Mapping[str, Command]  # what precompiles each
    generators: Mapping[str, str]  # the shell command for each generated header

    @classmethod
    def read(cls, step: Step, folder: Path, environment: process.CleanEnvironment) -> "Build":
        def ask(*tool: str) -> str:
            ninja = host.tool("ninja")
            return step.run([ninja, "-C", folder, "-t", *tool], log_output=False).stdout

        needed = set(ask("inputs", "all").splitlines())
        commands = {edge["output"]: edge["command"] for edge in json.loads(ask("compdb"))}
        compilations, headers, generators = defaultdict(list), {}, {}
        for output in sorted(needed & commands.keys()):
            if output.endswith((".h", ".inc")) and commands[output]:
                generators[output] = commands[output]
            elif output.endswith(".pch"):
                headers[str(folder / output)] = shlex.split(commands[output])
            elif target := _TARGET.search(output):
                compilations[target[1]].append(shlex.split(commands[output]))
        return cls(folder, environment, compilations, headers, generators)


def generate(forge: Forge, build: Build) -> float:
    """The CPU time of all generators. They leave a file that is up to date as it is."""
    commands = [["sh", "-c", command] for command in dict.fromkeys(build.generators.values())]
    return sum(_run(forge, "Run the generators", build, commands))


def compile_aside(
    forge: Forge, title: str, build: Build, libraries: Sequence[str], includes: Path, scratch: Path
) -> dict[str, float]:
    """CPU-seconds by library. A precompiled header's cost is shared among all its users.

    Generated headers are taken from the build folder `includes`, and all output goes to `scratch`.
    """
    users = Counter(_header_of(c) for target in build.compilations.values() for c in target)
    units = [(name, command) for name in libraries for command in build.compilations[name]]
    headers = sorted({_header_of(command) for _, command in units} - {""})

    def aside(command: Command) -> Command:
        outputs = {_after("-o", command), _after("-MF", command), _header_of(command)}
        folder = str(build.folder)
        return [
            *(str(_place(build, word, scratch)) if word in outputs else word for word in command),
            *(w.replace(folder, str(includes)) for w in command if w.startswith(f"-I{folder}")),
        ]

    making = _run(forge, "Precompile", build, [aside(build.headers[h]) for h in headers])
    costs = _run(forge, title, build, [aside(command) for _, command in units])
    shares = {header: cost / users[header] for header, cost in zip(headers, making, strict=True)}
    seconds = dict.fromkeys(libraries, 0.0)
    for (name, command), cost in zip(units, costs, strict=True):
        seconds[name] += cost + shares.get(_header_of(command), 0)
    return seconds


def objects_of(build: Build, library: str, scratch: Path) -> list[Path]:
    """Those that `compile_aside` has made."""
    return [_place(build, _after("-o", each), scratch) for each in build.compilations[library]]


def _place(build: Build, output: str, scratch: Path) -> Path:
    return scratch / key_of(build.folder / output)


def _after(option: str, command: Command) -> str:
    return command[command.index(option) + 1]


def _header_of(command: Command) -> str:
    """CMake writes `-Xclang -include-pch -Xclang FILE`."""
    return command[command.index("-include-pch") + 2] if "-include-pch" in command else ""


def _run(forge: Forge, title: str, build: Build, commands: Sequence[Command]) -> list[float]:
    with forge.step(title, total=len(commands)) as step:

        def run(command: Command) -> float:
            result = step.run(command, cwd=build.folder, env=build.environment)
            step.advance()
            return result.cpu_seconds

        return process.in_parallel(run, commands, forge.settings.jobs)
