"""What a base holds beside LLVM, MLIR and lld, such as clang or Python bindings.

An overlay cannot rebuild those, and they would run without the patches or break on them.
"""

import re
import shutil
from pathlib import Path

from rocforge.bases.base import not_its_source
from rocforge.core import elf
from rocforge.store import binaries, trees
from rocforge.toolchain.overlay.tree import Tree

_FOLDERS = ("python_packages", "src/python", "lib/cmake/clang", "lib/cmake/flang")
_ARCHIVES = ("libclang*.a", "libflang*.a", "libLLVMTesting*.a", "libLLVMBOLT*.a", "liblldb*.a")
_HAS_OWN_COPY_OF_LLVM = rb"LLVM ERROR: "


def require_known_archives(tree: Tree) -> None:
    """An archive that CMake does not list may be a part of libLLVM, which a new link would lose."""
    base = tree.work.base.prefix
    for name in sorted(f"lib/{file.name}" for file in base.glob("lib/lib*.a")):
        is_ours = name.startswith(("lib/libLLVM", "lib/libMLIR", "lib/liblld"))
        if is_ours and name not in tree.graph.archives and not _is_an_outsiders(name):
            raise not_its_source(f"the base has {name}, which this source does not give")


def leave_out(tree: Tree, prefix: Path) -> list[str]:
    """Removes them from the overlay, and returns their names."""
    base = tree.work.base.prefix.resolve()
    files = tree.work.forge.store.inventories[tree.work.base.prefix]
    names = ((base / name).resolve().relative_to(base) for name in tree.baseline.installed)
    rebuildable = {files[str(name)].content for name in names}
    removed = [
        name
        for name, file in files.items()
        if file.mode != "link" and file.content not in rebuildable
        if _is_an_outsiders(name) or _holds_llvm(base, name)
    ]
    for name in removed:
        (prefix / name).unlink(missing_ok=True)
    for link in [*prefix.glob("bin/*"), *prefix.glob("lib/*")]:
        if not link.exists():
            link.unlink()
    for folder in (folder for folder in _FOLDERS if (prefix / folder).exists()):
        shutil.rmtree(prefix / folder)
        removed.append(folder)
    if (config := prefix / "lib/cmake/mlir/MLIRConfig.cmake").exists():
        text = re.sub(r"(set\(MLIR_ENABLE_BINDINGS_PYTHON) .*", r'\1 "0")', config.read_text())
        trees.write_whole(config, text.encode())
    return sorted(removed)


def _is_an_outsiders(name: str) -> bool:
    return any(Path(name).match(f"lib/{pattern}") for pattern in _ARCHIVES)


def _holds_llvm(base: Path, name: str) -> bool:
    if not (re.fullmatch(r"bin/[^/]+|lib/[^/]+\.so[.\w]*", name) and elf.is_linked(base / name)):
        return False
    loads = any(n.startswith(("libLLVM", "libMLIR")) for n in elf.dependencies(base / name)[0])
    return loads or bool(binaries.search(base / name, _HAS_OWN_COPY_OF_LLVM))
