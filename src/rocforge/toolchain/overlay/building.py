"""The overlay: a patched toolchain made by recompiling only what can see a change to the base."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from rocforge.bases.base import Facts, cannot_overlay
from rocforge.bases.manifest import OverlaySection
from rocforge.bases.prefix import Toolchain
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain.overlay import baseline, plan
from rocforge.toolchain.overlay.compiler import compile_objects
from rocforge.toolchain.overlay.graph import Graph, export_files
from rocforge.toolchain.overlay.link import Linker
from rocforge.toolchain.overlay.workspace import GENERATORS, Workspace

_HEADER_FOLDERS = ("src/mlir/include/", "build/include/")
_HEADER_SUFFIXES = (".def", ".gen", ".h", ".inc", ".td")


@dataclass(frozen=True)
class Change:
    """A workspace that holds the patched tree, and what must be done about it."""

    work: Workspace
    pristine: plan.Baseline
    graph: Graph
    generated: dict[str, str]
    files: set[str]  # that differ from the base's, written or generated
    todo: plan.Plan


@contextlib.contextmanager
def survey(
    forge: Forge, settings: object, facts: Facts, base: Toolchain, base_tree: Path, tree: Path
) -> Iterator[Change]:
    # CMake writes the store's path into its files, so a store that has moved starts afresh.
    key = key_of(settings, forge.store.root)
    with forge.store.lock(Kind.WORK, key):
        work = Workspace(forge, forge.store.folder(Kind.WORK, key), base, facts)
        pristine = baseline.ensure(work, base_tree)

        edited = trees.differences(base_tree, tree)
        graph = work.check_out(tree, edited)
        work.generate("Run TableGen on the patched source", graph.generated)
        generated = work.generated_digests(graph)
        files = {f"src/{name}" for name in edited} | _differing(pristine.generated, generated)
        yield Change(work, pristine, graph, generated, files, plan.make(pristine, graph, files))


def build(
    forge: Forge,
    settings: object,
    facts: Facts,
    base: Toolchain,
    base_tree: Path,
    tree: Path,
    prefix: Path,
) -> None:
    """Fill `prefix` with the base as it would be, had it been built from `tree`."""
    with survey(forge, settings, facts, base, base_tree, tree) as change:
        work, graph, todo = change.work, change.graph, change.todo
        if "bin/mlir-tblgen" in todo.link:
            raise cannot_overlay("the patches change code that is part of mlir-tblgen")
        objects = compile_objects(work, "Compile what the patches reach", graph, todo.compile)

        with forge.step("Relink") as step, forge.store.scratch() as scratch:
            trees.clone(base.prefix, prefix)
            for name in todo.remove:
                (prefix / name).unlink()
            linker = Linker(step, base, facts, change.pristine, graph, objects, scratch)
            step.within_memory(lambda jobs: linker.run(todo, prefix, jobs), forge.settings.jobs)
            _install_symlinks(graph, prefix)
            _install_headers(work, change.files, prefix)
            _install_exports(work, prefix)
        _require_settled_generators(work, graph, change.generated, todo.link, prefix)

        sources = {graph.compiles[name].source for name in todo.compile if name in todo.stale}
        Toolchain(prefix).record(
            overlay=OverlaySection(
                recompiled=sorted(os.path.relpath(source, work.source) for source in sources),
                replaced=sorted(todo.archive + todo.link),
                removed=todo.remove,
                optimisation="-O1",
            )
        )


def _differing(old: dict[str, str], new: dict[str, str]) -> set[str]:
    return {name for name, _ in old.items() ^ new.items()}


def _install_symlinks(graph: Graph, prefix: Path) -> None:
    for name, target in graph.symlinks.items():
        link = trees.vacate(prefix / name)
        if (link.parent / target).exists():
            link.symlink_to(target)


def _install_headers(work: Workspace, changed: Collection[str], prefix: Path) -> None:
    headers = {
        name.removeprefix(folder)
        for name in changed
        for folder in _HEADER_FOLDERS
        if name.startswith(folder) and name.endswith(_HEADER_SUFFIXES)
    }
    for header in headers:
        installed = trees.vacate(prefix / "include" / header)
        for folder in _HEADER_FOLDERS:
            if (file := work.root / folder / header).exists():
                shutil.copyfile(file, installed)


def _install_exports(work: Workspace, prefix: Path) -> None:
    """A patch may have added a library, or changed what one links to."""
    folder = prefix / "lib/cmake/mlir"
    for outdated in folder.glob("MLIRTargets*.cmake"):
        outdated.unlink()
    for outdated in prefix.glob("lib/objects-*"):  # loose copies of the archives' members
        shutil.rmtree(outdated)
    for file in export_files(work.build):
        shutil.copyfile(file, trees.vacate(folder / file.name))


def _require_settled_generators(
    work: Workspace, graph: Graph, generated: dict[str, str], relinked: list[str], prefix: Path
) -> None:
    """Some generators hold MLIR code. Once patched, they must write what they wrote before."""
    work.use_generators({n: prefix / "bin" / n for n in GENERATORS if f"bin/{n}" in relinked})
    work.generate("Check the patched generators", graph.generated)
    if differing := sorted(_differing(generated, work.generated_digests(graph))):
        raise cannot_overlay(
            f"the patches change the program that generates {Path(differing[0]).name}"
        )
