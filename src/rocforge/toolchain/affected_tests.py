"""Guesses which of LLVM's own tests a patch can affect, from the way their folders are named."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from rocforge.toolchain.suites import suite_of

# A source file, and the folders that would hold its tests.
_MIRRORS = {
    r"mlir/(?:test/)?lib/(?!CAPI)((?:(?:Dialect|Conversion|Target)/)?\w+)/": [r"mlir/test/\1"],
    r"llvm/lib/Target/(\w+)/": [r"llvm/test/CodeGen/\1", r"llvm/test/MC/\1"],
    r"llvm/lib/Transforms/(\w+)/(\w+)": [r"llvm/test/Transforms/\1", r"llvm/test/Transforms/\2"],
    r"llvm/lib/Analysis/(\w+)": [r"llvm/test/Analysis/\1"],
    r"llvm/lib/CodeGen/": ["llvm/test/CodeGen/Generic", "llvm/test/CodeGen/AMDGPU"],
    r"llvm/lib/IR/": ["llvm/test/Assembler", "llvm/test/Verifier"],
    r"llvm/lib/(?!Analysis|CodeGen|Target|Transforms)(\w+)/": [r"llvm/test/\1"],
    r"llvm/tools/([\w-]+)/": [r"llvm/test/tools/\1"],
    r"lld/(?!test)(\w+)/": [r"lld/test/\1"],
}


def among(files: Iterable[str]) -> set[str]:
    """Those of the files that are tests themselves."""
    return {name for name in files if suite_of(name) and not name.startswith("mlir/test/lib/")}


def mirroring(files: Iterable[str]) -> Iterator[str]:
    """Folders that may hold tests of these source files."""
    for name in files:
        for pattern, folders in _MIRRORS.items():
            if found := re.match(pattern, name):
                yield from map(found.expand, folders)


def existing(names: Iterable[str], tree: Path) -> list[str]:
    """Those that the tree has, less any that lies within another."""
    found = {name for name in names if (tree / name).exists()}
    return sorted(n for n in found if found.isdisjoint(map(str, PurePosixPath(n).parents)))
