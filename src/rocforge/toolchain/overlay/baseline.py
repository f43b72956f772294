"""Learns from the base's source how the base was built: once, for every overlay on it."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from rocforge.bases import type_ids
from rocforge.bases.base import cannot_overlay, not_its_source
from rocforge.store import trees
from rocforge.store.keys import file_digest, key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain import archives
from rocforge.toolchain.overlay.configuring import Configuration
from rocforge.toolchain.overlay.graph import Generate, Graph
from rocforge.toolchain.overlay.includes import Includes, spelled_in
from rocforge.toolchain.overlay.plan import Baseline
from rocforge.toolchain.overlay.projects import GENERATORS, installed_as
from rocforge.toolchain.overlay.workspace import Workspace
from rocforge.toolchain.source import unity

_WRITTEN_INCLUDE = re.compile(rb'#include \\("[^"\\]+)\\"')  # within a generator's string
_TABLEGEN_INPUTS = (".td", ".pdll")


def entry_of(work: Workspace) -> Entry:
    return Entry(Kind.BASELINES, key_of(work.identity, "baseline"))


def ensure(work: Workspace, configuration: Configuration) -> Baseline:
    """From the store or the cache, or else from the base's source, which must be checked out."""

    def make(folder: Path) -> None:
        with work.forge.step("Read how the base was built"):
            (folder / "baseline.json").write_bytes(
                msgspec.json.encode(_survey(work, configuration))
            )

    folder = work.forge.store.ensure(*entry_of(work), make)
    return msgspec.json.decode((folder / "baseline.json").read_bytes(), type=Baseline)


def includes_of(path: Path) -> list[str]:
    """What a file includes. An #include in a TableGen file is for the code that it generates."""
    found = spelled_in(path.read_bytes()) if path.is_file() else []
    if path.name.endswith(_TABLEGEN_INPUTS):
        return [name for name in found if name.endswith(_TABLEGEN_INPUTS)]
    return found


def _survey(work: Workspace, configuration: Configuration) -> Baseline:
    graph = configuration.graph
    files = [*trees.walk(work.root / "src", "src/"), *configuration.digests]
    configuration.place(work)
    _require_same_headers(work, files)
    shipped = {
        output: header
        for each in graph.generates
        for output in each.outputs
        if (header := installed_as(output)) and work.prebuilt(header)
    }
    members = _members(work, graph)
    return Baseline(
        files=files,
        includes=_scan(work, graph, files, shipped),
        shipped=shipped,
        installed=[name for name in (*graph.archives, *graph.links) if work.prebuilt(name)],
        prebuilt={name: archive for archive in members for name in graph.archives[archive]},
        batched={a: m for a, m in members.items() if m != [[n] for n in graph.archives[a]]},
    )


def _require_same_headers(work: Workspace, files: list[str]) -> None:
    """A second proof, after the source's hash, that the source and the options are the base's."""
    for name in files:
        theirs = (header := installed_as(name)) and work.prebuilt(header)
        forms = [work.root / name]
        if header == type_ids.HEADER:  # which is adapted for the overlay's clang alone
            forms.append(work.pristine / type_ids.SOURCE_FILE)
        if theirs and file_digest(theirs) not in map(file_digest, forms):
            raise cannot_overlay(f"the base's {header} is not what its source gives")


def _members(work: Workspace, graph: Graph) -> dict[str, list[list[str]]]:
    """For each of the base's archives, the objects that each of its members stands for."""
    found = {}
    for archive, objects in graph.archives.items():
        if path := work.prebuilt(archive):
            sources = {name: graph.compiles[name].source.removeprefix("src/") for name in objects}
            members, expected = archives.members(path), set(map(posixpath.basename, objects))
            batches = {m.name: unity.files_in(m.read()) for m in members if m.name not in expected}
            matched = archives.match([member.name for member in members], sources, batches)
            if matched is None:
                refusal = not_its_source if work.origin.is_inferred else cannot_overlay
                raise refusal(f"the base's {archive} was built from other files")
            found[archive] = matched
    return found


def _scan(
    work: Workspace, graph: Graph, files: list[str], shipped: dict[str, str]
) -> dict[str, list[str]]:
    makers = {output: each for each in graph.generates for output in each.outputs}
    includes = Includes({}, [*files, *makers], graph.include_folders)
    written = {name: list(_written_by(work.root / "src" / f)) for name, f in GENERATORS.items()}

    def read(name: str) -> list[str]:
        if name in shipped:
            return includes_of(work.base.prefix / shipped[name])
        return guess(makers[name]) if name in makers else includes_of(work.root / name)

    in_code: dict[str, list[str]] = {}

    def guess(maker: Generate) -> list[str]:
        """A generated file may include its siblings, and what its inputs or its generator name."""
        found = [f'"{output.rpartition("/")[2]}' for output in maker.outputs]
        for name in sorted(includes.explore(maker.inputs, read) - makers.keys()):
            if name.endswith(_TABLEGEN_INPUTS) or name in maker.inputs:
                if name not in in_code:
                    in_code[name] = spelled_in((work.root / name).read_bytes())
                found += in_code[name]
        found += written.get(maker.generator, [])
        return [name for name in dict.fromkeys(found) if not name.endswith(_TABLEGEN_INPUTS)]

    inputs = [name for each in graph.generates for name in each.inputs]
    includes.explore([*inputs, *(unit.source for unit in graph.compiles.values())], read)
    return dict(sorted(includes.spelled.items()))


def _written_by(folder: Path) -> Iterator[str]:
    for file in sorted(folder.rglob("*.*")):
        yield from (name.decode() for name in _WRITTEN_INCLUDE.findall(file.read_bytes()))
