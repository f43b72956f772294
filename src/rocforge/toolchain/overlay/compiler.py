"""Compiles objects, each cached under its options and the contents of everything that it reads."""

import contextlib
import functools
import threading
from collections.abc import Sequence
from pathlib import Path

from rocforge.core import process
from rocforge.core.cmake import CLANG_ENVIRONMENT
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.keys import file_digest, key_of
from rocforge.toolchain.overlay import pch, scan
from rocforge.toolchain.overlay.graph import Graph
from rocforge.toolchain.overlay.workspace import Workspace

# The cache key vouches for a precompiled header, where clang would go by modification times.
_TRUST_PCH = ["-Xclang", "-fno-validate-pch"]


def compile_objects(
    work: Workspace, title: str, graph: Graph, names: Sequence[str]
) -> dict[str, Path]:
    with work.forge.step(title) as step:
        reads = scan.dependencies(step, work, {name: graph.compiles[name] for name in names})
        units = {
            name: pch.Unit(graph.compiles[name].source, graph.compiles[name].flags(), reads[name])
            for name in names
        }
        return step.within_memory(_Compiler(work, step, units).run, work.forge.settings.jobs)


class _Compiler:
    def __init__(self, work: Workspace, step: Step, units: dict[str, pch.Unit]) -> None:
        self._work = work
        self._step = step
        self._units = units
        self._header_lock = threading.Lock()
        self._broken_headers: set[Path] = set()
        self._digest = functools.cache(lambda file: file_digest(Path(file)))
        files = {file for unit in units.values() for file in unit.reads}
        self._sizes = {file: Path(file).stat().st_size for file in files}
        self._objects = {name: self._cached(u.flags, u.reads, ".o") for name, u in units.items()}

    def run(self, jobs: int) -> dict[str, Path]:
        costs = {
            name: self._cost(name) for name, path in self._objects.items() if not path.exists()
        }
        self._step.set_count(0, len(costs))
        chain = pch.choose(self._units, self._sizes) if costs else []

        def compile_one(name: str) -> None:
            self._compile(name, self._precompiled([h for h in chain if name in h.users]))
            self._step.advance(share=costs[name] / sum(costs.values()))

        # The longest file first. While it makes its headers, the others do what needs fewer.
        longest = sorted(costs, key=costs.__getitem__, reverse=True)
        rest = sorted(longest[1:], key=lambda name: sum(name in h.users for h in chain))
        process.in_parallel(compile_one, longest[:1] + rest, jobs)
        return self._objects

    def _cost(self, name: str) -> int:
        """Code that must be turned into instructions counts far more than declarations do."""
        reads = self._units[name].reads
        return sum(self._sizes[f] * (10 if f.endswith((".cpp", ".cpp.inc")) else 1) for f in reads)

    def _cached(self, flags: Sequence[str], reads: Sequence[str], suffix: str) -> Path:
        key = key_of(flags, [(file, self._digest(file)) for file in reads])
        return self._work.root / "objects" / (key + suffix)

    def _precompiled(self, chain: Sequence[pch.Header]) -> list[str]:
        """The options that use these headers, each made by the first file that wants it."""
        use: list[str] = []
        for header in chain:
            flags = [*header.flags, *use, "-fpch-instantiate-templates", "-xc++-header"]
            output = self._cached(flags, header.reads, ".pch")
            with contextlib.nullcontext() if output.exists() else self._header_lock:
                if not output.exists() and output not in self._broken_headers:
                    source = trees.vacate(output.with_suffix(".h"))
                    source.write_text(header.text)
                    if not self._clang(flags, source, output, check=False):
                        self._broken_headers.add(output)
            if not output.exists():
                break
            use = ["-include-pch", str(output), *_TRUST_PCH]
        return use

    def _compile(self, name: str, use_header: list[str]) -> None:
        unit, output = self._units[name], self._objects[name]
        source = Path(unit.source)
        # An error is reported from a plain compilation, in case the header caused it.
        if not (
            use_header and self._clang([*unit.flags, *use_header], source, output, check=False)
        ):
            self._clang(unit.flags, source, output, check=True)

    def _clang(self, flags: Sequence[str], source: Path, output: Path, check: bool) -> bool:
        unfinished = trees.vacate(output.with_suffix(".tmp"))
        places = {self._work.source: ".", self._work.build: "build", self._work.base.prefix: "base"}
        portable = [f"-ffile-prefix-map={place}={name}" for place, name in places.items()]
        result = self._step.run(
            [*flags, *portable, "-fno-color-diagnostics", "-o", unfinished, "-c", source],
            cwd=self._work.build,
            env=CLANG_ENVIRONMENT,
            check=check,
        )
        if not result.exit_code:
            unfinished.rename(output)
        return not result.exit_code
