"""Rebuilds archives and relinks binaries, from new objects and the base's old ones."""

from collections.abc import Mapping
from pathlib import Path

from rocforge.bases.base import Facts
from rocforge.bases.prefix import Toolchain
from rocforge.core import process
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.toolchain import archives
from rocforge.toolchain.overlay.graph import Graph
from rocforge.toolchain.overlay.plan import Baseline, Plan


def against_base(
    step: Step, base: Toolchain, graph: Graph, objects: Mapping[str, Path], tool: str, output: Path
) -> None:
    """Link a tool that lives outside any prefix."""
    argv = [objects.get(word, word) for word in graph.links[tool]]
    _link(step, argv, base.prefix, output, str(base.prefix / "lib"))


class Linker:
    """Works in a prefix that began as a clone of the base."""

    def __init__(
        self,
        step: Step,
        base: Toolchain,
        facts: Facts,
        baseline: Baseline,
        graph: Graph,
        objects: Mapping[str, Path],
        scratch: Path,
    ) -> None:
        self._step = step
        self._base = base
        self._facts = facts
        self._baseline = baseline
        self._graph = graph
        self._objects = objects
        self._scratch = scratch

    def run(self, plan: Plan, prefix: Path, jobs: int) -> None:
        def remake(output: str) -> None:
            if output in self._graph.archives:
                self._archive(output, prefix)
            else:
                _link(self._step, self._command(output, prefix), prefix, prefix / output)
            self._step.advance()

        self._step.set_count(0, len(plan.archive) + len(plan.link))
        process.in_parallel(remake, plan.archive, jobs)
        for library in (output for output in plan.link if output.startswith("lib/")):
            remake(library)
        process.in_parallel(remake, [o for o in plan.link if not o.startswith("lib/")], jobs)

    def _archive(self, output: str, prefix: Path) -> None:
        members = dict.fromkeys(self._member(name, output) for name in self._graph.archives[output])
        self._step.run(
            [self._base.tool("llvm-ar"), "qcsD", trees.vacate(prefix / output), *members]
        )

    def _command(self, output: str, prefix: Path) -> list[str | Path]:
        """CMake's command. Where it lists all the objects of an archive, that stands for them."""
        words = self._graph.links[output]
        listed = set(words)
        whole = [
            archive
            for archive, members in self._graph.archives.items()
            if members and listed.issuperset(members) and (prefix / archive).exists()
        ]
        covered = {name for archive in whole for name in self._graph.archives[archive]}
        for library, extra in (self._facts.extra_archives or {}).items():
            if output.startswith(library):
                whole += [archive for archive in extra if archive not in whole]
        rest = [
            self._member(word, output) if word in self._graph.compiles else word
            for word in words[1:]
            if word not in covered
        ]
        # The objects of a batch all name one file.
        rest = [w for n, w in enumerate(rest) if isinstance(w, str) or w not in rest[:n]]
        return [words[0], "-Wl,--whole-archive", *whole, "-Wl,--no-whole-archive", *rest]

    def _member(self, name: str, user: str) -> Path:
        """The object, under the file name that CMake gives it."""
        if name in self._objects:
            path = trees.vacate(self._scratch / user / name)
            path.symlink_to(self._objects[name])
            return path
        position, objects = self._baseline.member_of(name)
        member = archives.members(self._base.prefix / self._baseline.prebuilt[name])[position]
        path = trees.vacate((self._scratch / user / objects[0]).with_name(member.name))
        path.write_bytes(member.read())
        return path


def _link(
    step: Step, argv: list[str | Path], prefix: Path, output: Path, rpath: str = "$ORIGIN/../lib"
) -> None:
    at = argv.index("-o")
    options = ["-Wl,--no-color-diagnostics", "-Xlinker", f"-rpath={rpath}"]
    step.run([*argv[:at], *argv[at + 2 :], *options, "-o", trees.vacate(output)], cwd=prefix)
