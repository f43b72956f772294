"""The three ways to LLVM's binaries: overlay Debian's, overlay another recipe's, or build all."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge import patches, recipes, sources
from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.patches import stack
from rocforge.recipes import Recipe
from rocforge.recipes.lock import Package
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.toolchain import Toolchain, base, overlay, rocm
from rocforge.toolchain.base import packages
from rocforge.toolchain.overlay import limits
from rocforge.toolchain.source import Builder, options


@dataclass(frozen=True)
class Unpatched:
    """The binaries that an overlay starts from, and the tree that they were built from."""

    toolchain: Toolchain
    tree: Path


class Method(ABC):
    """Knows its key at once. Nothing is unpacked or built until it is asked for."""

    kind: str  # of its entries in the store
    packages: list[Package]  # what it takes from Debian

    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        self.forge = forge
        self.recipe = recipe
        self.patches = patches.load(recipe)
        self.places = recipe.spec.source
        self.folders: list[str] = []  # of the source, besides MLIR's

    @abstractmethod
    def settings(self) -> dict[str, object]:
        """What shapes the binaries, apart from the source and the patches."""

    @abstractmethod
    def unpatched(self) -> Unpatched | None: ...

    @functools.cached_property
    def inputs(self) -> dict[str, object]:
        return {
            **self.settings(),
            "source": sources.identity(self.forge, self.places),
            "patches": [[patch.name, patch.sha256] for patch in self.patches],
        }

    @property
    def key(self) -> str:
        return key_of(self.inputs)

    @functools.cached_property
    def layer(self) -> rocm.Layer:
        return rocm.Layer.find(self.forge, self.recipe, self.packages)

    @functools.cached_property
    def source(self) -> stack.PatchedSource:
        fetched = sources.fetch(self.forge, self.places)
        patched = stack.apply(self.forge, fetched, self.patches, self.folders)
        patched.require_no_conflicts()
        return patched

    def ensure(self) -> Toolchain:
        """The binaries, without the layer that depends on the host's ROCm."""
        return Toolchain(self.forge.store.ensure(self.kind, self.key, self._make))

    @abstractmethod
    def _fill(self, prefix: Path) -> None: ...

    def _make(self, prefix: Path) -> None:
        self._fill(prefix)
        for state in self.source.states:
            if state.status != "applies":
                self.forge.reporter.note(f"Left out the patch {state.name}: {state.detail}")
        Toolchain(prefix).record(
            source={"identity": self.inputs["source"]},
            patches=[
                msgspec.to_builtins(state) | {"sha256": patch.sha256}
                for patch, state in zip(self.patches, self.source.states, strict=True)
            ],
        )
        trees.seal(prefix)


class FromSource(Method):
    kind = "builds"

    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        super().__init__(forge, recipe)
        self.builder = Builder(forge, recipe)
        self.packages = self.builder.compiler.packages
        self.folders = options.needed_folders(recipe.spec)

    def settings(self) -> dict[str, object]:
        return self.builder.settings

    def unpatched(self) -> None:
        return None

    def _fill(self, prefix: Path) -> None:
        self.builder.require_disk()
        self.builder.build(self.source.tree, self.layer, prefix)


class _Overlay(Method):
    kind = "overlays"

    @abstractmethod
    def unpatched(self) -> Unpatched: ...

    def _fill(self, prefix: Path) -> None:
        tree, below = self.source.tree, self.unpatched()
        overlay.build(self.forge, below.toolchain, below.tree, tree, prefix)


class OnDebian(_Overlay):
    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        super().__init__(forge, recipe)
        self.places = limits.check(recipe, self.patches)
        self.packages = packages.select(forge, recipe)

    def settings(self) -> dict[str, object]:
        return overlay.settings(base.key(self.packages))

    def unpatched(self) -> Unpatched:
        return Unpatched(base.ensure(self.forge, self.recipe, self.packages), self.source.pristine)


class OnRecipe(_Overlay):
    def __init__(self, forge: Forge, recipe: Recipe, name: str) -> None:
        super().__init__(forge, recipe)
        pinned = recipes.load(name)
        self.below = FromSource(forge, pinned.from_source())
        limits.check_own_base(recipe, self.patches, pinned, self.below.patches)
        self.packages = self.below.packages

    def settings(self) -> dict[str, object]:
        if sources.identity(self.forge, self.places) != self.below.inputs["source"]:
            raise limits.refusal(f"{self.places[0]} is not the source of {self.below.recipe.name}")
        return overlay.settings(self.below.key)

    def unpatched(self) -> Unpatched:
        def refuse(_: Path) -> None:  # hours of building never start unasked
            raise UsageError(
                f"the base of {self.recipe.name} has not been built",
                f"run `rocforge build-llvm --from-source --recipe {self.below.recipe.reference}`",
            )

        built = self.forge.store.ensure(self.below.kind, self.below.key, refuse)
        fetched = sources.fetch(self.forge, self.places)
        return Unpatched(
            Toolchain(built), stack.apply(self.forge, fetched, self.below.patches).tree
        )


def choose(forge: Forge, recipe: Recipe) -> Method:
    named = recipe.spec.base
    if not named:
        return FromSource(forge, recipe)
    return OnRecipe(forge, recipe, named.recipe) if named.recipe else OnDebian(forge, recipe)
