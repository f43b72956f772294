"""Tells a failure that the tuning caused from a real one, and loosens the plan for the first."""

import re
import shlex
from pathlib import Path

from rocforge.core import cmake
from rocforge.core.steps import Step
from rocforge.toolchain.source import tuning
from rocforge.toolchain.source.lessons import Lessons, Remedy
from rocforge.toolchain.source.tuning import Library, Plan, Unit

_FAILURE = re.compile(r"^FAILED: .*\n(.*)\n((?:(?!\[\d+/\d+\] |ninja: ).*\n)*)", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def loosen(
    step: Step, plan: Plan, lessons: Lessons, folder: Path, compiler: Path, ninja_output: str
) -> bool:
    """Whether the plan has changed. Raises the error of a file that fails without tuning too."""
    tuned = {tuning.source_of(unit, folder): (library, unit) for library, unit in plan.units()}
    owners = {library.target.name: library for library in plan.libraries}
    has_changed = False
    for command, diagnostics in _FAILURE.findall(_COLOUR.sub("", ninja_output)):
        source = shlex.split(command)[-1]
        if owner := re.search(r"/CMakeFiles/([^/]+)\.dir/cmake_pch", source):
            if library := owners.get(owner[1]):
                _require_sound(step, compiler, library, library.units[0].files[0])
                has_changed |= plan.headers.pop(library.header, None) is not None
        elif source in tuned:
            has_changed |= _loosen_unit(step, lessons, compiler, *tuned[source], diagnostics)
    return has_changed


def _loosen_unit(
    step: Step, lessons: Lessons, compiler: Path, library: Library, unit: Unit, diagnostics: str
) -> bool:
    if len(unit.files) == 1 and not unit.precompiled:
        return False
    blamed = _blamed(unit, diagnostics)
    _require_sound(step, compiler, library, blamed[0])
    if len(unit.files) > 1:
        library.set_apart(unit, blamed)
        lessons.learn(Remedy.ALONE, blamed)
    else:
        unit.precompiled = False
        lessons.learn(Remedy.NO_HEADER, blamed)
    step.log(f"# loosened: {' '.join(blamed)}\n")
    return True


def _blamed(unit: Unit, diagnostics: str) -> list[str]:
    """The files with errors; else the last that is named, as it met what the others left."""

    def named_in(text: str) -> list[str]:
        return [file for file in unit.files if f"/{Path(file).name}:" in text]

    errors = "\n".join(line for line in diagnostics.splitlines() if " error: " in line)
    blamed = named_in(errors) or named_in(diagnostics)[-1:] or unit.files
    if "too many errors emitted" in diagnostics:
        # The compiler never read the rest, and to learn of each file would cost a round of its own.
        return unit.files[unit.files.index(blamed[0]) :]
    return list(blamed)


def _require_sound(step: Step, compiler: Path, library: Library, file: str) -> None:
    options = [
        word
        for option in library.target.options
        for word in ([option] if option.startswith("-D") else shlex.split(option))
    ]
    includes = [f"-I{folder}" for folder in library.target.includes]
    step.run(
        [compiler, *options, *includes, "-fdiagnostics-color=never", "-fsyntax-only", file],
        env=cmake.CLANG_ENVIRONMENT,
    )
