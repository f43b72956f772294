"""Decides, from dependency data alone, what to compile, archive, link and remove."""

from collections.abc import Collection
from dataclasses import dataclass
from graphlib import TopologicalSorter

from msgspec import Struct

from rocforge.toolchain.overlay.graph import Graph
from rocforge.toolchain.overlay.projects import PROJECTS


class Baseline(Struct):
    """What the base has of the graph that its source gives."""

    files: list[str]  # the source's, and the code that CMake writes
    includes: dict[str, list[str]]  # file -> its includes, as they are spelt
    shipped: dict[str, str]  # generated file -> the base's copy
    installed: list[str]  # the archives and binaries that the base has
    prebuilt: dict[str, str]  # object -> the base's archive that holds it
    # Where a source build compiled files as one: archive -> the objects in each of its members.
    batched: dict[str, list[list[str]]] = {}

    def member_of(self, old: Graph, name: str) -> tuple[int, list[str]]:
        """Where in its archive a prebuilt object is, and all the objects that are in there."""
        members = self.members_of(old, self.prebuilt[name])
        return next(member for member in enumerate(members) if name in member[1])

    def members_of(self, old: Graph, archive: str) -> list[list[str]]:
        return self.batched.get(archive) or [[each] for each in old.archives[archive]]


@dataclass(frozen=True)
class Plan:
    stale: set[str]  # objects that would differ from the base's
    compile: list[str]
    archive: list[str]
    link: list[str]  # each after the shared libraries that it needs
    remove: list[str]
    changed: set[str]  # the outputs that differ from the base's, as others are only missing there


def with_libraries(graph: Graph, outputs: Collection[str]) -> list[str]:
    """These outputs and all the libraries that they link, each after what goes into it."""
    needs: dict[str, list[str]] = {}
    pending = sorted(outputs)
    while pending:
        if (output := pending.pop()) not in needs:
            needs[output] = [name for name in graph.inputs(output) if name not in graph.compiles]
            pending += needs[output]
    return list(TopologicalSorter(needs).static_order())


def stale_objects(old: Graph, graph: Graph, reached: Collection[str]) -> set[str]:
    """Those that are new, have another command, or whose source is among the `reached` files."""
    return {
        name
        for name, unit in graph.compiles.items()
        if unit.source in reached or old.compiles.get(name) != unit
    }


def make(
    baseline: Baseline,
    old: Graph,
    graph: Graph,
    stale: set[str],
    only_shared: Collection[str] = (),
    tools: Collection[str] | None = None,
) -> Plan:
    """`old` is the base's graph, and `graph` that of the patched source.

    The objects in `only_shared` are replaced too, but no program is relinked for their sake.
    Of the programs that the base lacks, it builds `tools`, or by default all that MLIR promises.
    """
    installed = set(baseline.installed)
    wanted = _wanted(old, graph, installed, tools)
    outputs = with_libraries(graph, wanted)

    stale = stale.union(only_shared)
    differing, changed = set(stale), stale.difference(only_shared)
    for output in outputs:
        how = graph.archives.get(output), graph.links.get(output)
        # A shared library is looked up at run time, so its users need no new link.
        held = {name for name in graph.inputs(output) if name not in graph.links}
        if how != (old.archives.get(output), old.links.get(output)) or held & changed:
            changed.add(output)
        if output in changed or (held & differing and not output.startswith("bin/")):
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
        stale=stale & objects,
        compile=sorted(objects - reusable),
        archive=[output for output in remade if output in graph.archives],
        link=[output for output in remade if output in graph.links],
        remove=sorted(installed - set(outputs) - graph.symlinks.keys()),
        changed=changed.intersection(remade),
    )


def _wanted(
    old: Graph, graph: Graph, installed: set[str], tools: Collection[str] | None
) -> set[str]:
    """The archives and binaries that belong in the prefix: the base's, and what a patch adds."""
    wanted = installed.union(tools or ())
    for project in PROJECTS:
        promised = set(graph.exported.get(project.name, ()))
        is_completed = project.is_completed and tools is None
        before = () if is_completed else old.exported.get(project.name, ())
        wanted |= promised.difference(before)
    return wanted & (graph.archives.keys() | graph.links.keys())
