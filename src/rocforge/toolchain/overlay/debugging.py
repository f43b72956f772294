"""Compiles some files with debug information, assertions and LLVM_DEBUG, among release objects."""

import difflib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.core import cmake, process
from rocforge.core.errors import UsageError
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain.overlay import layouts
from rocforge.toolchain.overlay.compiler import Compiler
from rocforge.toolchain.overlay.debug_request import SOURCES, DebugRequest
from rocforge.toolchain.overlay.tree import Tree

_HAS_THE_FLAGS = "src/llvm/lib/Support/Debug.cpp"  # -debug and -debug-only
_CONFIG = "include/llvm/Config/llvm-config.h"
_ASSERTIONS = ["-UNDEBUG", *layouts.LIST_USED]
_ONLY_WITH_ASSERTIONS = re.compile(
    rb"^#if(?:ndef NDEBUG| !defined\(NDEBUG\)).*?^#endif", re.M | re.S
)
_DEFINITION = re.compile(rb"^(?:[A-Za-z][^(;\n]*?[ *&])?(?:llvm::|mlir::)?([\w:~]+)\(", re.M)


@dataclass(frozen=True)
class Debugged:
    named: set[str] = field(default_factory=set)  # the objects that were asked for
    helpers: set[str] = field(default_factory=set)  # define what only their assertions use

    @property
    def objects(self) -> set[str]:
        return self.named | self.helpers


def prepare(tree: Tree, compiler: Compiler, request: DebugRequest) -> Debugged:
    """Gives the compiler the flags of each such object, and compiles and checks them."""
    units = tree.graph.compiles
    required = {name for path in request.named for name in _objects_below(tree, path)}
    edited = {f"src/{name}" for name in request.edited}
    named = required | {name for name, unit in units.items() if unit.source in edited}
    if not named:
        return Debugged()

    kept = f"{request.prefix}/{SOURCES}"
    for name in named:
        sources = request.tree if units[name].source in edited else f"{kept}/src"
        places = [f"-fdebug-prefix-map=src/={sources}/", f"-fdebug-prefix-map=build/={kept}/build/"]
        compiler.extra_flags[name] = ["-O0", "-g", *places, *_ASSERTIONS]

    if cmake.is_true(tree.work.base.llvm_config()["LLVM_ENABLE_ASSERTIONS"]):
        for name in named:  # all of the base has them already
            compiler.extra_flags[name] = compiler.extra_flags[name][: -len(_ASSERTIONS)]
        return Debugged(named)

    helpers: set[str] = set()
    pending = {*named, *(name for name, unit in units.items() if unit.source == _HAS_THE_FLAGS)}
    while pending:
        helpers |= pending - named
        compiler.extra_flags |= dict.fromkeys(pending - named, _ASSERTIONS)
        objects = compiler.compile("Compile for debugging", sorted(pending))
        for name in sorted(pending):
            if problem := layouts.difference(tree, compiler, name):
                _give_up_assertions(
                    tree, compiler, name, problem, name in required or name in helpers
                )
                del objects[name]
        pending = _definers(tree, objects.values()) - named - helpers
    return Debugged(named, helpers)


def install_sources(tree: Tree, debugged: Debugged, prefix: Path) -> None:
    """Puts what a debugger will look for into the prefix."""
    read = tree.reads(tree.graph.compiles[name].source for name in debugged.named)
    tree.generate("Run TableGen", tree.commands_for(read))
    for name in read:
        if (tree.work.root / name).is_file():
            trees.share(tree.work.root / name, trees.vacate(prefix / SOURCES / name))


def renumbered(file: Path, model: Path, copy: Path) -> Path:
    """A file with #line marks, so that the lines which it shares with `model` have its numbers.

    The errata and the distribution add lines that the tree which is being edited does not have.
    """
    ours, theirs = file.read_bytes().splitlines(True), model.read_bytes().splitlines(True)
    if ours == theirs:
        return file
    for at, there, length in reversed(
        difflib.SequenceMatcher(None, ours, theirs).get_matching_blocks()
    ):
        if length and at and not ours[at - 1].endswith(b"\\\n"):
            ours.insert(at, b"#line %d\n" % (there + 1))
    trees.vacate(copy).write_bytes(b"".join(ours))
    return copy


def _objects_below(tree: Tree, path: str) -> list[str]:
    wanted = f"src/{path.strip('/')}/"
    found = [n for n, unit in tree.graph.compiles.items() if f"{unit.source}/".startswith(wanted)]
    if not found:
        raise UsageError(
            f"the recipe's debug names {path}, where nothing is compiled",
            "name a source file or a folder from the root of llvm-project, such as llvm/lib/IR",
        )
    return found


def _give_up_assertions(
    tree: Tree, compiler: Compiler, name: str, problem: str, is_required: bool
) -> None:
    """A file that is only being edited still gets its line tables."""
    source = tree.graph.compiles[name].source.removeprefix("src/")
    reason = f"{source} cannot have assertions beside the base's objects, as {problem}"
    way_out = "build from source with `assertions: true`"
    if is_required:
        raise UsageError(reason, f"take it off the recipe's debug, or {way_out}")
    tree.work.forge.reporter.warn(f"{reason}. It gets debug information alone; for more, {way_out}")
    compiler.extra_flags[name] = compiler.extra_flags[name][: -len(_ASSERTIONS)]


def _definers(tree: Tree, objects: Collection[Path]) -> set[str]:
    """The objects that define a function which these call, but only if they have assertions."""
    if not objects:
        return set()
    listing = process.run([tree.work.compiler.tool("llvm-nm"), "--undefined-only", "-Cj", *objects])
    called = re.findall(r"(?m)^(?:llvm::|mlir::)?([\w:~]+)(?:\[abi:\w+\])?\(", listing.stdout)
    index = _defined_only_with_assertions(tree)
    # A definition may lie within a namespace that the symbol spells out.
    endings = {"::".join(name.split("::")[-parts:]) for name in called for parts in (2, 9)}
    sources = {source for name in endings for source in index.get(name, ())}
    return {name for name, unit in tree.graph.compiles.items() if unit.source in sources}


def _defined_only_with_assertions(tree: Tree) -> dict[str, list[str]]:
    work = tree.work
    always_dumps = b"\n#define LLVM_ENABLE_DUMP" in (work.base.prefix / _CONFIG).read_bytes()

    def make(folder: Path) -> None:
        index: dict[str, list[str]] = {}
        for source in sorted({unit.source for unit in tree.graph.compiles.values()}):
            file = work.pristine / source.removeprefix("src/")
            if "/lib/" in source and file.is_file():
                for region in _ONLY_WITH_ASSERTIONS.findall(file.read_bytes()):
                    if not (always_dumps and b"LLVM_ENABLE_DUMP" in region.partition(b"\n")[0]):
                        for name in _DEFINITION.findall(region):
                            index.setdefault(name.decode(), []).append(source)
        (folder / "index.json").write_text(json.dumps(index))

    folder = work.forge.store.ensure(Kind.BASELINES, key_of(work.identity, "assertions"), make)
    return dict(json.loads((folder / "index.json").read_text()))
