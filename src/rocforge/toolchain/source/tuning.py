"""The plan that makes a build fast: which files are compiled together, and with which header.

It is made once for a build folder and then only loosened, as a new plan would rebuild everything.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from rocforge.store import trees
from rocforge.store.keys import file_digest
from rocforge.toolchain.source import outline, pch, unity
from rocforge.toolchain.source.model import Target


class Unit(Struct):
    """One compilation: a batch, or a single file."""

    files: list[str]
    batch: str = ""  # the name of the file that includes them
    precompiled: bool = False


class Library(Struct):
    target: Target
    units: list[Unit]
    header: str = ""

    def set_apart(self, unit: Unit, files: Sequence[str]) -> None:
        """Take these files out of their batch."""
        unit.files = [file for file in unit.files if file not in files]
        self.units += [Unit([file], precompiled=unit.precompiled) for file in files]
        if not unit.files:
            self.units.remove(unit)


class Plan(Struct):
    libraries: list[Library] = []  # each after those that it depends on
    headers: dict[str, list[str]] = {}
    digests: dict[str, str] = {}
    macros: dict[str, list[str]] = {}

    def units(self) -> Iterator[tuple[Library, Unit]]:
        return ((library, unit) for library in self.libraries for unit in list(library.units))


def make(targets: Sequence[Target], in_batches: bool) -> Plan:
    targets = [target for target in targets if target.sources]
    files = {file: outline.outline(Path(file)) for target in targets for file in target.sources}
    plan = Plan(
        digests={file: file_digest(Path(file)) for file in files},
        macros={file: sorted(found.directives.macros) for file, found in files.items()},
    )
    for target in targets:
        fit = {f: files[f] for f in target.sources if not files[f].directives.steers_headers}
        batches = unity.batches(fit) if in_batches else []
        units = [Unit(batch, f"{target.name}-{n}.cpp") for n, batch in enumerate(batches, 1)]
        units += [Unit([file]) for file in fit if not any(file in batch for batch in batches)]
        plan.libraries.append(Library(target, units))

    libraries = {library.target.name: library for library in plan.libraries}
    grouped = {name: [unit.files for unit in lib.units] for name, lib in libraries.items()}
    includes = {file: found.directives.includes for file, found in files.items()}
    for header in pch.choose(targets, grouped, includes):
        name = f"{next(iter(header.users))}.h"
        plan.headers[name] = header.includes
        for user, positions in header.users.items():
            libraries[user].header = name
            for position in positions:
                libraries[user].units[position].precompiled = True
    return plan


def follow_edits(plan: Plan) -> None:
    """A file that has changed is compiled alone, so that the next change to it is cheap."""
    now = {file: file_digest(Path(file)) for file in plan.digests if Path(file).is_file()}
    edited = {file for file, digest in plan.digests.items() if now.get(file) != digest}
    for library, unit in plan.units():
        if len(unit.files) > 1:
            library.set_apart(unit, [file for file in unit.files if file in edited])
    for _, unit in plan.units():
        file = unit.files[0]
        if file in edited and (file not in now or outline.directives(Path(file)).steers_headers):
            unit.precompiled = False


def source_of(unit: Unit, folder: Path) -> str:
    """The file that the compiler is given."""
    return str(folder / unit.batch) if len(unit.files) > 1 else unit.files[0]


def write(plan: Plan, folder: Path, source: Path, with_headers: bool) -> None:
    """Writes what hooks.cmake reads. A file that stays the same keeps its time."""
    calls: list[list[str]] = []
    for library, unit in plan.units():
        if len(unit.files) > 1:
            calls.append(["batch", library.target.name, source_of(unit, folder), *unit.files])
            members = {os.path.relpath(file, source): plan.macros[file] for file in unit.files}
            trees.update(folder / unit.batch, unity.text(members, os.path.relpath(source, folder)))
    for library in plan.libraries:
        users = [source_of(unit, folder) for unit in library.units if unit.precompiled]
        if with_headers and users and library.header in plan.headers:
            calls.append(["precompile", library.target.name, str(folder / library.header), *users])
    for name, includes in plan.headers.items():
        trees.update(folder / name, "".join(_include_lines(includes, folder)))
    lines = (f"rocforge_{call}([[{']] [['.join(words)}]])\n" for call, *words in calls)
    trees.update(folder / "plan.cmake", "".join(lines))


def _include_lines(includes: Sequence[str], folder: Path) -> Iterator[str]:
    for name in includes:
        if name.startswith("<"):
            yield f"#include {name}\n"
        elif Path(name).is_file():
            yield f'#include "{os.path.relpath(name, folder)}"\n'
