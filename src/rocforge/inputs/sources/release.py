"""Reads from a tree which version of LLVM it is."""

import re
from collections.abc import Callable
from pathlib import Path

from rocforge.core import text
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.recipe import Recipe

FindFile = Callable[[str], Path | None]  # a file of a tree, by its name there

_FILES = ("cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt")  # since LLVM 19, and before


def settle(recipe: Recipe, find: FindFile) -> Recipe:
    """The recipe with the tree's version. Refuses one that names another."""
    if found := version_of(find):
        return recipe.of_release(found, "its source")
    if not recipe.spec.llvm:
        raise UsageError(
            f"{recipe.path}: the source names no version in {' or '.join(_FILES)}",
            "name the root of an llvm-project tree, or add `llvm`",
        )
    return recipe


def version_of(find: FindFile) -> str:
    """Such as 22.1.8. Empty if the tree does not say."""
    for name in _FILES:
        file = find(name)
        code = text.decode(file.read_bytes()) if file and file.is_file() else ""
        found = [
            re.search(rf"(?m)^\s*set\(\s*LLVM_VERSION_{part}\s+\"?(\d+)", code)
            for part in ("MAJOR", "MINOR", "PATCH")
        ]
        if all(found):
            return ".".join(number[1] for number in found if number)
    return ""


def major_of(version: str) -> int:
    """0 for a version that is unknown."""
    return int(re.split(r"\D", version)[0] or 0)
