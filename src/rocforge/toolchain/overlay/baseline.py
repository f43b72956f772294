"""Learns from the pristine source how the base was built: once, for every overlay on it."""

import json
import os
import posixpath
from collections import defaultdict
from pathlib import Path

import msgspec

from rocforge.bases.base import cannot_overlay
from rocforge.core import cmake, process
from rocforge.core.errors import UsageError
from rocforge.store import trees
from rocforge.store.keys import file_digest
from rocforge.toolchain import archives
from rocforge.toolchain.overlay import link, plan, scan
from rocforge.toolchain.overlay.compiler import compile_objects
from rocforge.toolchain.overlay.graph import Graph
from rocforge.toolchain.overlay.plan import Baseline
from rocforge.toolchain.overlay.workspace import GENERATORS, Workspace
from rocforge.toolchain.source.builder import BATCHES

_MLIR_FILES = ("bin/mlir-*", "bin/tblgen-*", "lib/libMLIR*", "lib/libmlir*")


def ensure(work: Workspace, pristine: Path) -> Baseline:
    record = work.root / "baseline.json"
    if not record.exists():
        work.save(record, _survey(work, pristine))
    return msgspec.json.decode(record.read_bytes(), type=Baseline)


def _survey(work: Workspace, pristine: Path) -> Baseline:
    _require_standard_library(work)
    graph = work.check_out(pristine, edited=[])
    work.generate("Run TableGen", [name for name in graph.generated if name.startswith("include/")])
    _build_missing_generators(work, graph)
    work.generate("Run TableGen for the libraries and tests", graph.generated)

    prefix = work.base.prefix
    installed = [str(p.relative_to(prefix)) for glob in _MLIR_FILES for p in prefix.glob(glob)]
    outputs = plan.with_libraries(graph, plan.shipped(graph, installed))
    inputs = {name for output in outputs for name in graph.inputs(output)}
    units = {name: unit for name, unit in graph.compiles.items() if name in inputs}
    with work.forge.step(f"Scan the dependencies of {len(units)} files") as step:
        _require_same_headers(work)
        members = _members(work, graph)
        return Baseline(
            graph=msgspec.structs.replace(graph, compiles=units),
            readers=_readers(work, scan.dependencies(step, work, units)),
            generated=work.generated_digests(graph),
            installed=installed,
            prebuilt={name: archive for archive in members for name in graph.archives[archive]},
            batched={a: m for a, m in members.items() if m != [[n] for n in graph.archives[a]]},
        )


def _require_standard_library(work: Workspace) -> None:
    result = process.run(
        [work.base.tool("clang++"), "-xc++", "-", "-o", work.root / "hello"],
        stdin=[b"#include <cstdlib>\nint main() {}\n"],
        env=cmake.ENVIRONMENT,
        check=False,
    )
    if result.exit_code:
        reason = result.stderr.strip().partition("\n")[0]
        raise UsageError(
            f"the base's clang cannot build a C++ program here: {reason}",
            "install the C++ standard library's headers: libstdc++-12-dev on Debian 12, "
            "libstdc++-14-dev on Debian 13",
        )


def _build_missing_generators(work: Workspace, graph: Graph) -> None:
    missing = (f"bin/{name}" for name in GENERATORS if not work.base.tool(name).exists())
    tools = [tool for tool in missing if tool in graph.links]  # older releases have fewer
    units = [name for tool in tools for name in graph.inputs(tool) if name in graph.compiles]
    objects = compile_objects(work, "Compile the generators that the base lacks", graph, units)
    with work.forge.step("Link those generators") as step:
        for tool in tools:
            output = work.own_tools / posixpath.basename(tool)
            link.against_base(step, work.base, graph, objects, tool, output)


def _require_same_headers(work: Workspace) -> None:
    """A second proof, after the source's hash, that the base's objects come from this source."""
    installed = work.base.prefix / "include"
    for name in (
        *trees.walk(installed / "mlir", "mlir/"),
        *trees.walk(installed / "mlir-c", "mlir-c/"),
    ):
        places = (work.source / "mlir/include" / name, work.build / "include" / name)
        ours = next((path for path in places if path.exists()), None)
        if not ours or file_digest(ours) != file_digest(installed / name):
            raise cannot_overlay(f"the base's {name} is not what its source gives")


def _readers(work: Workspace, dependencies: dict[str, list[str]]) -> dict[str, list[int]]:
    root = f"{work.root}/"
    readers = defaultdict(list)
    for position, files in enumerate(dependencies.values()):
        for file in files:
            if file.startswith(root):
                readers[file.removeprefix(root)].append(position)
    return dict(readers)


def _members(work: Workspace, graph: Graph) -> dict[str, list[list[str]]]:
    """For each of the base's archives, the objects that each of its members stands for."""
    record = work.base.prefix / BATCHES
    batches = json.loads(record.read_bytes()) if record.exists() else {}
    found = {}
    for archive, objects in graph.archives.items():
        if (path := work.base.prefix / archive).exists():
            sources = {o: os.path.relpath(graph.compiles[o].source, work.source) for o in objects}
            names = [member.name for member in archives.members(path)]
            if (matched := archives.match(names, sources, batches)) is None:
                raise cannot_overlay(f"the base's {archive} was built from other files")
            found[archive] = matched
    return found
