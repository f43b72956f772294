"""The base's clang, which loads libLLVM but cannot be rebuilt.

While no patch reaches a header that it was compiled with, it loads the patched libLLVM. Otherwise
it moves to a folder of its own, with a libLLVM that still has the ABI which it expects.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from elftools.elf.dynamic import DynamicSection

from rocforge.bases.debian.c_library import GCC_FOLDER
from rocforge.bases.prefix import BUNDLED_COMPILER
from rocforge.inputs import sources
from rocforge.inputs.sources.source import Source
from rocforge.store import binaries, trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain.overlay.baseline import includes_of
from rocforge.toolchain.overlay.projects import LLVM
from rocforge.toolchain.overlay.tree import Tree

_CODE = (".cpp", ".def", ".h", ".inc")


def changed_header(tree: Tree, source: Source, folders: Sequence[str]) -> str | None:
    """A changed header of LLVM that the code in these folders of the source may read."""
    headers = {
        name
        for name in tree.changed
        if name.startswith(LLVM.header_folders) and not name.endswith(".td")
    }
    if not (headers and folders):
        return None
    tree.includes.add("frozen", _includes_in(tree, source, folders))
    return min(headers & tree.reads(["frozen"]), default=None)


def set_apart(tree: Tree, prefix: Path) -> None:
    """Moves the programs that cannot be rebuilt, and leaves links to them."""
    base, graph = tree.work.base.prefix, tree.graph
    rebuilt = {(base / name).resolve() for name in graph.links}
    patterns = ("bin/*", "lib/*.so*", "lib/clang/**/*", f"{GCC_FOLDER}/**/*")
    for file in [file for pattern in patterns for file in base.glob(pattern)]:
        name = file.relative_to(base)
        if file.is_dir() or "mlir" in file.name.lower():
            continue
        trees.share(file, moved := trees.vacate(prefix / BUNDLED_COMPILER / name))
        if file not in rebuilt and _loads_llvm(base, str(name)):
            trees.vacate(prefix / name).symlink_to(os.path.relpath(moved, (prefix / name).parent))


def _includes_in(tree: Tree, source: Source, folders: Sequence[str]) -> list[str]:
    def make(folder: Path) -> None:
        root = sources.unpack(tree.work.forge, source, folders)
        code = (n for n in trees.walk(root) if n.endswith(_CODE) and "test" not in n.split("/")[1])
        found = {name for file in code for name in includes_of(root / file) if "llvm" in name}
        (folder / "includes.json").write_text(json.dumps(sorted(found)))

    key = key_of(source.identity, "includes", folders)
    folder = tree.work.forge.store.ensure(Kind.BASELINES, key, make)
    return list(json.loads((folder / "includes.json").read_text()))


def _loads_llvm(root: Path, name: str) -> bool:
    return any(
        getattr(tag, "needed", "").startswith("libLLVM")
        for elf in binaries.opened(root, [name])
        for section in elf.iter_sections()
        if isinstance(section, DynamicSection)
        for tag in section.iter_tags()
    )
