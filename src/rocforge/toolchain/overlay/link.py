"""Rebuilds archives and relinks binaries, from new objects and the base's old ones."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocforge.core import cmake, process
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.toolchain import archives
from rocforge.toolchain.overlay.tree import Tree
from rocforge.toolchain.overlay.workspace import Workspace


class Linker:
    """Works in a prefix that began as a clone of the base."""

    def __init__(self, old: Tree, new: Tree, objects: Mapping[str, Path], prefix: Path) -> None:
        self._old = old
        self._graph = new.graph
        self._work = new.work
        self._objects = objects
        self._prefix = prefix

    def run(self, step: Step, outputs: Sequence[str], jobs: int) -> None:
        """Remakes these outputs, of which each shared library comes before its users."""

        def remake(output: str) -> None:
            if output in self._graph.archives:
                self._archive(step, output)
            else:
                command, target = self._command(output), real_file(self._prefix, output)
                way_up = os.path.relpath(self._prefix.resolve(), target.parent)
                run(step, self._work, command, self._prefix, target, f"$ORIGIN/{way_up}/lib")
            step.advance()

        binaries = [output for output in outputs if output in self._graph.links]
        step.set_count(0, len(outputs))
        process.in_parallel(remake, [o for o in outputs if o in self._graph.archives], jobs)
        for library in (output for output in binaries if output.startswith("lib/")):
            remake(library)
        process.in_parallel(remake, [o for o in binaries if not o.startswith("lib/")], jobs)

    def _archive(self, step: Step, output: str) -> None:
        members = dict.fromkeys(self._member(name, output) for name in self._graph.archives[output])
        archiver = self._work.compiler.tool("llvm-ar")
        step.run(
            [archiver, "qcsD", trees.vacate(self._prefix / output), *members], env=cmake.ENVIRONMENT
        )

    def _command(self, output: str) -> list[str | Path]:
        """CMake's command. Where it lists all the objects of an archive, that stands for them."""
        compiler, *words = self._graph.links[output]
        listed = set(words)
        whole = [
            archive
            for archive, members in self._graph.archives.items()
            if members and listed.issuperset(members) and (self._prefix / archive).exists()
        ]
        # The first copy of an inline function wins, and the base's is the better optimised.
        whole.sort(
            key=lambda archive: not self._objects.keys().isdisjoint(self._graph.archives[archive])
        )
        covered = {name for archive in whole for name in self._graph.archives[archive]}
        rest = [
            self._member(word, output) if word in self._graph.compiles else word
            for word in words
            if word not in covered
        ]
        # The objects of a batch all name one file.
        rest = [w for n, w in enumerate(rest) if isinstance(w, str) or w not in rest[:n]]
        return [compiler, "-Wl,--whole-archive", *whole, "-Wl,--no-whole-archive", *rest]

    def _member(self, name: str, user: str) -> Path:
        """The object, under the file name that CMake gives it."""
        if name in self._objects:
            return self._objects[name]
        baseline = self._old.baseline
        position, objects = baseline.member_of(self._old.graph, name)
        archive = self._work.prebuilt(baseline.prebuilt[name])
        assert archive
        member = archives.members(archive)[position]
        path = (self._work.root / "build/members" / user / objects[0]).with_name(member.name)
        trees.vacate(path).write_bytes(member.read())
        return path


def real_file(prefix: Path, output: str) -> Path:
    """Where an output belongs. A distribution may keep it under the name of one of its links."""
    return (prefix / output).resolve()


def run(
    step: Step, work: Workspace, argv: list[str | Path], cwd: Path, output: Path, rpath: str
) -> None:
    """Runs CMake's command for a link in the prefix `cwd`, but with another output."""
    argv = [work.expand(word) if isinstance(word, str) else word for word in argv]
    at = argv.index("-o")
    # RPATH and not RUNPATH, which LD_LIBRARY_PATH would override.
    options = ["-Wl,--no-color-diagnostics,--disable-new-dtags", "-Xlinker", f"-rpath={rpath}"]
    command = [*argv[:at], *argv[at + 2 :], *options, "-o", trees.vacate(output)]
    step.run(command, cwd=cwd, env=cmake.CLANG_ENVIRONMENT)
