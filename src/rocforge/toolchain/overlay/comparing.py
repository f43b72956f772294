"""Finds all that differs between the base's source and the patched one, generated code included."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.bases.base import Base, Changes, cannot_overlay
from rocforge.core import cmake, process
from rocforge.inputs import sources
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.sources.git import NO_SETTINGS
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest, key_of
from rocforge.store.kinds import Entry
from rocforge.toolchain.overlay import (
    baseline,
    configuring,
    debugging,
    estimates,
    generators,
    workspace,
)
from rocforge.toolchain.overlay.graph import Generate
from rocforge.toolchain.overlay.includes import Includes
from rocforge.toolchain.overlay.tree import GONE, Tree
from rocforge.toolchain.overlay.workspace import Workspace

_CMAKE_SCRIPTS = ("CMakeLists.txt", ".cmake", ".in")


@dataclass(frozen=True)
class Comparison:
    """The patched tree is checked out."""

    old: Tree
    new: Tree
    parts: list[Entry]  # what was stored on the way, beside generated files


@contextlib.contextmanager
def compared(
    forge: Forge,
    base: Base,
    settings: object,
    patched: PatchedSource,
    numbered_like: Mapping[str, Path] | None = None,
) -> Iterator[Comparison]:
    """Opens the base's workspace, and compares the two sources in it.

    The lines of the files in `numbered_like` keep the numbers that they have in those copies.
    """
    folders = sorted(base.facts.folders)
    pristine = sources.unpack(forge, patched.source, folders)
    toolchain, origin = base.materialise(forge), base.origin(forge, patched, pristine)
    identity = key_of(settings, pristine.name)
    if origin.is_inferred:  # and so may depend on the patches
        identity = key_of(identity, {n: f and file_digest(f) for n, f in origin.patched.items()})
    with (
        workspace.opened(forge, identity, toolchain, origin, pristine) as work,
        forge.store.scratch() as scratch,
    ):
        old_changes = _within(folders, {**origin.distributed, **origin.patched})
        ours = _within(folders, patched.changes)
        new_changes = _merged(pristine, origin.distributed, ours, scratch)
        for name, model in (numbered_like or {}).items():
            if file := new_changes.get(name):
                new_changes[name] = debugging.renumbered(file, model, scratch / "numbered" / name)
        built_with = {**origin.options, **base.facts.options}
        old, parts = _base_tree(work, built_with, old_changes)
        new = _patched_tree(old, built_with, old_changes, new_changes)
        _compare_generated(old, new)
        yield Comparison(old, new, [*origin.entries, *parts, new.configuration.entry])


def _within(folders: Sequence[str], changes: Changes) -> dict[str, Path | None]:
    return {name: file for name, file in changes.items() if sources.part_of(name) in folders}


def _merged(
    pristine: Path, theirs: Changes, ours: Changes, scratch: Path
) -> dict[str, Path | None]:
    """The patches, on top of the changes that the base's distribution has made."""
    merged = {**theirs, **ours}
    for name in sorted(theirs.keys() & ours.keys()):
        their_file, our_file = theirs[name], ours[name]
        if not our_file:
            continue
        merged[name] = result = trees.vacate(scratch / name)
        result.write_bytes(our_file.read_bytes())
        command: process.Argv = ["git", "merge-file", result, pristine / name, str(their_file)]
        if process.run(command, env=NO_SETTINGS, check=False).exit_code:
            raise cannot_overlay(
                f"the patches change lines of {name} that the base's distribution has changed too"
            )
    return merged


def _base_tree(
    work: Workspace, options: cmake.Options, changes: Changes
) -> tuple[Tree, list[Entry]]:
    entries = [configuring.entry_of(work, {}), baseline.entry_of(work), generators.entry_of(work)]
    if not all(work.forge.store.find(*entry) for entry in entries):
        work.check_out(changes)
    configuration = configuring.ensure(work, options, entries[0])
    known = baseline.ensure(work, configuration)
    graph = configuration.graph
    outputs = [output for each in graph.generates for output in each.outputs]
    includes = Includes(known.includes, [*known.files, *outputs], graph.include_folders)
    tree = Tree(work, changes, configuration, known, includes)
    work.use_generators(generators.ensure_missing(tree))
    return tree, entries


def _patched_tree(old: Tree, options: cmake.Options, before: Changes, after: Changes) -> Tree:
    work, edited = old.work, {}
    for name in before.keys() | after.keys():
        files = [changes.get(name, work.pristine / name) for changes in (before, after)]
        digests = [file_digest(file) if file and file.is_file() else GONE for file in files]
        if digests[0] != digests[1]:
            edited[f"src/{name}"] = (None if digests[1] == GONE else files[1]), digests[1]

    work.check_out(after)
    configuration, read_by_cmake = old.configuration, set(old.graph.cmake_inputs)
    scripts = {
        name: digest
        for name, (_, digest) in edited.items()
        if name.endswith(_CMAKE_SCRIPTS) or name in read_by_cmake
    }
    if scripts:
        configuration = configuring.ensure(work, options, configuring.entry_of(work, scripts))
        for name, _ in configuration.digests.items() ^ old.configuration.digests.items():
            digest = configuration.digests.get(name, GONE)
            edited[name] = (None if digest == GONE else configuration.folder / name), digest
    configuration.place(work)

    graph = configuration.graph
    outputs = {output for each in graph.generates for output in each.outputs}
    edited |= dict.fromkeys(old.makers.keys() - outputs, (None, GONE))
    gone = [name for name, (file, _) in edited.items() if not file]
    files_now = [*old.baseline.files, *outputs, *edited]
    folders = [*old.graph.include_folders, *graph.include_folders]
    includes = Includes(old.baseline.includes, files_now, folders, gone)
    new = Tree(work, after, configuration, old.baseline, includes)
    if scripts:  # CMake may now name files that nothing read before
        new.is_new = set(graph.generates) - set(old.graph.generates)
        new.reads(name for each in new.is_new for name in each.inputs)
        new.reads(unit.source for unit in graph.compiles.values() if unit.source not in outputs)
    new.add_changes(edited)
    return new


def _compare_generated(old: Tree, new: Tree) -> None:
    """Runs the generators that read a changed file, and notes which of their outputs differ."""

    def writes_tablegen(command: Generate) -> bool:
        return any(output.endswith(".td") for output in command.outputs)

    for is_first_round in (True, False):  # a generated .td file is another command's input
        commands = [
            command
            for command in new.graph.generates
            if writes_tablegen(command) == is_first_round and new.is_affected(command)
        ]
        earlier = old.commands_for(output for command in commands for output in command.outputs)
        estimates.announce_generating(new.work.forge, old.lacks(earlier) + new.lacks(commands))
        if old.lacks(earlier):
            old.check_out()
            old.generate("Run TableGen on the base's source", earlier)
            new.check_out()
        new.generate("Run TableGen on the patched source", commands)
        old.compared.update(filter(None, map(old.entry_of, earlier)))
        new.compared.update(filter(None, map(new.entry_of, commands)))
        before = {name: d for each in earlier for name, (_, d) in old.outputs_of(each).items()}
        new.add_changes(
            {
                name: (file, digest)
                for command in commands
                for name, (file, digest) in new.outputs_of(command).items()
                if digest != before.get(name)
            }
        )
