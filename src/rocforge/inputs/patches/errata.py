"""The fixes for gfx1250 that a recipe gets whatever its `patches` say. See docs/errata.md."""

import dataclasses
import re
from collections.abc import Sequence

from rocforge.core import bundled
from rocforge.inputs.patches.patch import Patch, Variant, read
from rocforge.inputs.recipes.recipe import Recipe

_DIFF_OF_A_TEST = re.compile(rb"^diff --git a/llvm/test/.*?(?=^diff --git |\Z)", re.M | re.S)


def names() -> list[str]:
    return sorted(file.parent.name for file in bundled.ROOT.glob("patches/errata/*/patch.yaml"))


def load(recipe: Recipe, listed: Sequence[Patch], with_tests: bool = False) -> list[Patch]:
    """The fixes that the recipe wants, and has not `listed` itself.

    A build leaves out their lit tests, for which it would have to unpack all of llvm/test.
    """
    spec = recipe.spec
    if not (
        spec.errata and spec.rocm.chip.startswith("gfx125") and {"AMDGPU", "all"} & {*spec.targets}
    ):
        return []
    folders, taken = recipe.project.patch_folders(), {patch.name for patch in listed}
    fixes = [read(folders[name]) for name in names() if name not in taken]
    return fixes if with_tests else list(map(_without_tests, fixes))


def _without_tests(patch: Patch) -> Patch:
    variants = (Variant(each.spec, _DIFF_OF_A_TEST.sub(b"", each.diff)) for each in patch.variants)
    return dataclasses.replace(patch, variants=tuple(variants))
