"""Runs a configured build's own compile commands for some libraries, and takes their CPU time."""

import json
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocforge.core import cmake, host, process
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.source import tuning
from rocforge.toolchain.source.workspace import Workspace

_TARGET = re.compile(r"CMakeFiles/([^/]+)\.dir/.*\.(?:o|pch)$")
_LLD_VERSION = "tools/lld/Common/VCSVersion.inc"  # CMake orders it after all of libLLVM

Commands = Mapping[str, list[list[str]]]  # target -> its compilations


def _ask_ninja(step: Step, build: Path, *tool: str) -> str:
    return step.run([host.tool("ninja"), "-C", build, "-t", *tool], log_output=False).stdout


def _inputs(step: Step, build: Path) -> list[str]:
    return _ask_ninja(step, build, "inputs", "all").splitlines()


def generated_code(step: Step, build: Path) -> list[str]:
    inside = (name for name in _inputs(step, build) if not name.startswith("/"))
    return [name for name in inside if name.endswith((".h", ".inc")) and name != _LLD_VERSION]


def read(step: Step, build: Path) -> Commands:
    needed, commands = set(_inputs(step, build)), defaultdict(list)
    for edge in {e["output"]: e for e in json.loads(_ask_ninja(step, build, "compdb"))}.values():
        if edge["output"] in needed and (target := _TARGET.search(edge["output"])):
            commands[target[1]].append(shlex.split(edge["command"]))
    return commands


def tuned(
    forge: Forge, work: Workspace, commands: Commands, libraries: Sequence[str]
) -> dict[str, float]:
    """A precompiled header's cost is shared among all its users, sampled or not."""

    def header_of(command: list[str]) -> str:
        return command[command.index("-include-pch") + 2] if "-include-pch" in command else ""

    everything = [command for target in commands.values() for command in target]
    makers = {str(work.build / c[c.index("-o") + 1]): c for c in everything if "-emit-pch" in c}
    users = Counter(map(header_of, everything))
    units = {name: [c for c in commands[name] if "-emit-pch" not in c] for name in libraries}
    headers = {header_of(command) for name in libraries for command in units[name]} - {""}
    environment = work.environment()
    batches = {tuning.source_of(u, work.tuning): u.files for _, u in work.plan.units() if u.batch}
    wanted = {header: [makers[header]] for header in headers}
    making = _run(forge, "Precompile", work.build, wanted, environment, {})
    seconds = _run(forge, "Compile the sample, tuned", work.build, units, environment, batches)
    for name in libraries:
        seconds[name] += sum(making[h] / users[h] for h in map(header_of, units[name]) if h)
    return seconds


def plain(
    forge: Forge, work: Workspace, commands: Commands, libraries: Sequence[str]
) -> dict[str, float]:
    """With the generated files of the tuned build, as they are the same."""
    build = work.root / "plain"

    def borrowing(command: list[str]) -> list[str]:
        own = (word for word in command if word.startswith(f"-I{build}"))
        return [*command, *(word.replace(str(build), str(work.build)) for word in own)]

    units = {name: list(map(borrowing, commands[name])) for name in libraries}
    return _run(forge, "Compile the sample, plain", build, units, cmake.ENVIRONMENT, {})


def _run(
    forge: Forge,
    title: str,
    build: Path,
    units: Commands,
    environment: process.CleanEnvironment,
    batches: Mapping[str, Sequence[str]],
) -> dict[str, float]:
    """CPU-seconds by name. A batch that fails is charged, and so is each of its files alone."""
    items = [(name, command) for name, commands in units.items() for command in commands]
    seconds = dict.fromkeys(units, 0.0)
    with forge.step(title, total=len(items)) as step:

        def compile_one(command: list[str]) -> float:
            trees.vacate(build / command[command.index("-o") + 1])
            files = batches.get(command[-1], ())
            results = [step.run(command, cwd=build, env=environment, check=not files)]
            if results[0].exit_code:
                results += [step.run([*command[:-1], f], cwd=build, env=environment) for f in files]
            step.advance()
            return sum(result.cpu_seconds for result in results)

        costs = process.in_parallel(compile_one, [c for _, c in items], forge.settings.jobs)
    for (name, _), cost in zip(items, costs, strict=True):
        seconds[name] += cost
    return seconds
