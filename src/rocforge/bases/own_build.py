"""Another recipe's source build as a base."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.bases import type_ids
from rocforge.bases.base import (
    REBUILDABLE,
    Base,
    Facts,
    Origin,
    cannot_overlay,
    require_rebuildable,
)
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake
from rocforge.core.errors import UsageError
from rocforge.inputs.patches.stack import PatchedSource, Stack
from rocforge.inputs.recipes import options
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.store.kinds import Entry


@dataclass(frozen=True)
class OwnBuild:
    recipe: Recipe
    entry: Entry
    compiler: Base  # whose clang compiles an overlay, and as a rule has built it
    stack: Stack
    projects: Sequence[str]  # that the overlay keeps

    @property
    def dropped_projects(self) -> list[str]:
        return sorted(set(self.recipe.spec.projects) - set(self.projects))

    @property
    def packages(self) -> Sequence[Package]:
        return self.compiler.packages

    @property
    def facts(self) -> Facts:
        return Facts(_options(self.recipe, self.projects), ["cmake", *self.stack.folders])

    def materialise(self, forge: Forge) -> Toolchain:
        if not (built := forge.store.find(*self.entry)):  # hours of building never start unasked
            raise UsageError(
                f"the base, {self.recipe.name}, has not been built",
                f"run `rocforge build-llvm --from-source --recipe {self.recipe.reference}`",
            )

        return Toolchain(built)

    def fetch(self, forge: Forge) -> None:
        """It is built, and never downloaded."""

    def origin(self, forge: Forge, patched: PatchedSource, pristine: Path) -> Origin:
        return Origin(
            distributed=type_ids.changes(forge.store, pristine, self.materialise(forge).prefix),
            patched=self.stack.apply(forge).changes,
            options=options.unwanted_tools(pristine),
            compiler=self.compiler.materialise(forge),
            has_outsiders=bool(self.dropped_projects),
        )

    def adapt_exports(self, text: str) -> str:
        return text


def require_fit(recipe: Recipe, base: Recipe) -> None:
    """Refuses a recipe that asks for other binaries than the base's. It may drop clang."""
    wanted = recipe.spec.projects
    ours, theirs = options.of(recipe.spec), _options(base, wanted)
    if differing := sorted({name for name, _ in ours.items() ^ theirs.items()}):
        name = differing[0]
        raise cannot_overlay(
            f"{name} is {ours.get(name)} here, but {theirs.get(name)} in {base.name}"
        )
    if recipe.spec.libraries == "static":
        require_rebuildable(wanted)
    if cmake.is_true(theirs.get("LLVM_ENABLE_LTO", "OFF")):
        raise cannot_overlay(f"the archives of {base.name} have bitcode for LTO, and no objects")
    if base.spec.compiler == "portable":
        raise cannot_overlay("it is compiled by the bundled clang, and so would not be portable")
    if recipe.spec.compiler != base.spec.compiler:
        raise cannot_overlay(
            f"the compiler is {recipe.spec.compiler} here, but {base.spec.compiler} in {base.name}"
        )


def _options(base: Recipe, wanted: Sequence[str]) -> dict[str, str]:
    """The base's, without the projects that an overlay cannot rebuild and does not want."""
    kept = [name for name in base.spec.projects if name in wanted or name in REBUILDABLE]
    return options.of(msgspec.structs.replace(base.spec, projects=kept))
