"""Decides, from dependency data alone, what to compile, archive, link and remove."""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass
from graphlib import TopologicalSorter

from msgspec import Struct

from rocforge.toolchain.overlay.graph import Graph
from rocforge.toolchain.overlay.workspace import GENERATORS


class Baseline(Struct):
    """How the base was built. File names start with src/ or build/."""

    graph: Graph
    readers: dict[str, list[int]]  # file -> positions in `graph.compiles` of those that read it
    generated: dict[str, str]  # file -> digest
    installed: list[str]  # the base's MLIR tools and libraries
    prebuilt: dict[str, str]  # object -> the base's archive that holds it
    # Where a source build compiled files as one: archive -> the objects in each of its members.
    batched: dict[str, list[list[str]]] = {}

    def member_of(self, name: str) -> tuple[int, list[str]]:
        """Where in its archive a prebuilt object is, and all the objects that are in there."""
        archive = self.prebuilt[name]
        members = self.batched.get(archive) or [[each] for each in self.graph.archives[archive]]
        return next(member for member in enumerate(members) if name in member[1])


@dataclass(frozen=True)
class Plan:
    stale: set[str]  # objects that would differ from the base's
    compile: list[str]
    archive: list[str]
    link: list[str]  # each after the shared libraries that it needs
    remove: list[str]


def shipped(graph: Graph, installed: Collection[str]) -> set[str]:
    """The archives and binaries that belong in the prefix."""
    wanted = {*installed, *graph.exported, *(f"bin/{name}" for name in GENERATORS)}
    return wanted & (graph.archives.keys() | graph.links.keys())


def with_libraries(graph: Graph, outputs: Collection[str]) -> list[str]:
    """These outputs and all the libraries that they link, each after what goes into it."""
    needs: dict[str, list[str]] = {}
    pending = sorted(outputs)
    while pending:
        if (output := pending.pop()) not in needs:
            needs[output] = [name for name in graph.inputs(output) if name not in graph.compiles]
            pending += needs[output]
    return list(TopologicalSorter(needs).static_order())


def stale_objects(baseline: Baseline, graph: Graph, changed: Collection[str]) -> set[str]:
    """The pristine dependencies suffice: to read a new file, one must read a changed one first.

    The exception is a new file that hides another on the include path, so a new file counts as a
    change to every file of its name.
    """
    old = baseline.graph.compiles
    units = list(old)
    unread = {posixpath.basename(name) for name in changed if name not in baseline.readers}
    stale = {unit for unit, command in graph.compiles.items() if old.get(unit) != command}
    for name, readers in baseline.readers.items():
        if name in changed or posixpath.basename(name) in unread:
            stale.update(units[position] for position in readers)
    return stale


def make(baseline: Baseline, graph: Graph, changed: Collection[str]) -> Plan:
    old = baseline.graph
    stale = stale_objects(baseline, graph, changed)
    installed = set(baseline.installed)
    wanted = shipped(graph, installed)
    outputs = with_libraries(graph, wanted)

    differing = set(stale)
    for output in outputs:
        how = graph.archives.get(output), graph.links.get(output)
        # A shared library is looked up at run time, so its users need no new link.
        held = (name for name in graph.inputs(output) if name not in graph.links)
        if how != (old.archives.get(output), old.links.get(output)) or not differing.isdisjoint(
            held
        ):
            differing.add(output)

    # A library that the base lacks is built only if something that needs it is.
    available = installed - differing
    needed = set(with_libraries(graph, wanted - available)) - available
    remade = [output for output in outputs if output in needed]
    objects = {name for output in remade for name in graph.inputs(output) if name in graph.compiles}
    reusable = baseline.prebuilt.keys() - stale
    for archive, members in baseline.batched.items():
        for member in members:
            if not reusable.intersection(graph.archives.get(archive, ())).issuperset(member):
                reusable.difference_update(member)  # a batch cannot be taken apart
    return Plan(
        stale=stale,
        compile=sorted(objects - reusable),
        archive=[output for output in remade if output in graph.archives],
        link=[output for output in remade if output in graph.links],
        remove=sorted(installed - set(outputs) - graph.symlinks.keys()),
    )
