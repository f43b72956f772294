"""Compiles objects, each stored under its options and the changed files that it may read."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocforge.bases.base import cannot_overlay
from rocforge.core import process
from rocforge.core.cmake import CLANG_ENVIRONMENT
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain.overlay import estimates, pch, scan
from rocforge.toolchain.overlay.precompiled import Precompiled
from rocforge.toolchain.overlay.tree import Tree

OBJECT, OUTPUT = "object.o", "output.txt"  # in an entry
_NAMES_A_TYPE = re.compile(r"^(?:Type: |  LLVMType:)[^=\n]*", re.M)  # among megabytes of layouts

# Compiling for an AMD GPU spends no time in these, and unoptimised they build in half the time.
_NOT_WORTH_OPTIMISING = re.compile(
    r"(src|build/tools)/mlir/((examples|test|tools)/|lib/(CAPI/|Register|Conversion/\w+NVVM/))"
)
# The same goes for a file that is all generated builders, parsers and printers.
_MOSTLY_GENERATED_BYTES = 4_000_000


class Compiler:
    """`extra_flags` are for some objects, by name."""

    def __init__(self, tree: Tree, extra_flags: Mapping[str, Sequence[str]] | None = None) -> None:
        self._tree = tree
        self._work = tree.work
        self.extra_flags = dict(extra_flags or {})

    def flags(self, name: str) -> list[str]:
        """The compiler and its options, for running in the workspace's root."""
        unit = self._tree.graph.compiles[name]
        level = [] if self._is_worth_optimising(unit.source) else ["-O0"]
        # Not src/ and build/ in __FILE__, and no trace of the workspace's path.
        neutral = ["-fmacro-prefix-map=src/=", "-ffile-compilation-dir=.", "-fno-color-diagnostics"]
        return [*unit.flags(), *level, *neutral, *self.extra_flags.get(name, ())]

    def entry_of(self, name: str) -> Entry:
        source = self._tree.graph.compiles[name].source
        changes = self._tree.changes_in([source])
        return Entry(Kind.OBJECTS, key_of(self._work.identity, self.flags(name), source, changes))

    def compile(self, title: str, names: Sequence[str]) -> dict[str, Path]:
        """The objects, in the workspace under the file names that CMake gives them."""
        forge, entries = self._work.forge, {name: self.entry_of(name) for name in names}
        objects = {name: self._work.root / "build" / name for name in names}
        if lacking := [name for name in names if not self._take(name, entries[name])]:
            for name in lacking:
                trees.vacate(objects[name])  # it may have been compiled with other flags
            estimates.announce_compiling(forge, len(lacking))
            self.generate_for(lacking)
            with forge.step(title) as step:
                units = self._scan(step, lacking)
                headers = Precompiled(self._tree, step, units)

                def compile_the_rest(jobs: int) -> None:
                    rest = {name: units[name] for name in lacking if not objects[name].exists()}
                    self._compile_all(step, rest, entries, headers, jobs)

                step.within_memory(compile_the_rest, forge.settings.jobs)
        return objects

    def generate_for(self, names: Sequence[str]) -> None:
        """Puts the generated code that these objects may read into the workspace."""
        tree = self._tree
        commands = tree.commands_for(tree.reads(tree.graph.compiles[name].source for name in names))
        estimates.announce_generating(self._work.forge, tree.lacks(commands))
        tree.generate("Run TableGen", commands)

    def output_of(self, name: str) -> str:
        """The lines in which clang named a type, if an extra flag asked for them."""
        return (self._work.root / "build" / f"{name}.txt").read_text()

    def _is_worth_optimising(self, source: str) -> bool:
        if _NOT_WORTH_OPTIMISING.match(source):
            return False
        spelled = self._tree.baseline.includes.get(source, ())
        generated = (self._work.prebuilt(f"include/{s[1:]}") for s in spelled if ".cpp.inc" in s)
        return sum(file.stat().st_size for file in generated if file) < _MOSTLY_GENERATED_BYTES

    def _take(self, name: str, entry: Entry) -> bool:
        """Links the object into the workspace, if the store or the cache has it."""
        store = self._work.forge.store
        if folder := store.find(*entry):
            self._work.place(folder / OUTPUT, f"build/{name}.txt")
            self._work.place(folder / OBJECT, f"build/{name}")
            store.holds.release(folder)  # thousands would use up the file descriptors
        return bool(folder)

    def _scan(self, step: Step, names: Sequence[str]) -> dict[str, pch.Unit]:
        tree = self._tree
        sources = {name: tree.graph.compiles[name].source for name in names}
        flags = {name: self.flags(name) for name in names}
        reads = scan.dependencies(step, self._work, {n: [*flags[n], sources[n]] for n in names})
        for name, source in sources.items():
            # The key holds what the text says that it may read. The compiler must agree.
            if unseen := tree.changed.keys() & set(reads[name]) - tree.changes_in([source]).keys():
                raise cannot_overlay(f"{source} reads {min(unseen)} through a macro")
        return {name: pch.Unit(sources[name], flags[name], reads[name]) for name in names}

    def _compile_all(
        self,
        step: Step,
        units: Mapping[str, pch.Unit],
        entries: Mapping[str, Entry],
        headers: Precompiled,
        jobs: int,
    ) -> None:
        costs = {name: headers.cost_of(unit) for name, unit in units.items()}
        step.set_count(0, len(costs))

        def compile_one(name: str) -> None:
            def make(folder: Path) -> None:
                printed = self._clang(step, units[name], headers, folder / OBJECT)
                (folder / OUTPUT).write_text("\n".join(_NAMES_A_TYPE.findall(printed)))

            self._work.forge.store.ensure(*entries[name], make)
            self._take(name, entries[name])
            step.advance(share=costs[name] / sum(costs.values()))

        process.in_parallel(compile_one, sorted(costs, key=costs.__getitem__, reverse=True), jobs)

    def _clang(self, step: Step, unit: pch.Unit, headers: Precompiled, output: Path) -> str:
        def run(use_header: list[str], check: bool) -> process.Result:
            command: process.Argv = [*unit.flags, *use_header, "-o", output, "-c", unit.source]
            return step.run(
                command, cwd=self._work.root, env=CLANG_ENVIRONMENT, check=check, log_output=False
            )

        # An error is reported from a plain compilation, in case the header caused it.
        if (use_header := headers.flags_for(unit)) and not (
            tried := run(use_header, False)
        ).exit_code:
            return tried.stdout
        return run([], check=True).stdout
