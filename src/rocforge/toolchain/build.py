"""From a recipe to a toolchain: the order of the stages, and the keys that let them be skipped."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge import hip, patches, sources
from rocforge.forge import Forge
from rocforge.patches import Patch, stack
from rocforge.recipes import Recipe
from rocforge.recipes.lock import Package
from rocforge.recipes.schema import SourceSpec
from rocforge.store import trees
from rocforge.store.keys import key_of, tree_digest
from rocforge.toolchain import Toolchain, base, overlay, probes, rocm
from rocforge.toolchain.base import packages
from rocforge.toolchain.overlay import limits


@dataclass(frozen=True)
class Inputs:
    """All that goes into a recipe's toolchain. Nothing is unpacked until it is asked for."""

    forge: Forge
    recipe: Recipe
    patches: list[Patch]
    places: list[SourceSpec]
    packages: list[Package]

    @classmethod
    def gather(cls, forge: Forge, recipe: Recipe) -> "Inputs":
        stack = patches.load(recipe)
        places = limits.check(recipe, stack)
        return cls(forge, recipe, stack, places, packages.select(forge, recipe))

    def base(self) -> Toolchain:
        return base.ensure(self.forge, self.recipe, self.packages)

    def source(self) -> stack.PatchedSource:
        patched = stack.apply(self.forge, sources.fetch(self.forge, self.places), self.patches)
        patched.require_no_conflicts()
        return patched


def build(forge: Forge, recipe: Recipe) -> Toolchain:
    """The recipe's toolchain, built as far as the store does not have it."""
    forge.reporter.note(
        f"Recipe {recipe.name}, HIP_PLATFORM={hip.platform(forge.settings, recipe)}"
    )
    inputs = Inputs.gather(forge, recipe)
    layer = rocm.Layer.find(forge, recipe, inputs.packages)
    overlay_key = key_of(
        overlay.identity(base.key(inputs.packages)),
        inputs.places[0].sha256,
        [(patch.name, patch.sha256) for patch in inputs.patches],
    )
    key = key_of(
        overlay_key, layer.key, [tree_digest(p.probes) for p in inputs.patches if p.probes]
    )

    def make(prefix: Path) -> None:
        source = inputs.source()
        plain = forge.store.ensure("overlays", overlay_key, lambda p: _overlay(inputs, source, p))
        trees.clone(plain, prefix)
        toolchain = Toolchain(prefix)
        layer.add_to(forge, toolchain, source.tree)
        results = probes.run(forge, toolchain, inputs.patches)
        results.require_success("probes")
        toolchain.record(key=key, probes=results.passed)
        trees.seal(prefix)

    entry = forge.store.ensure("toolchains", key, make)
    forge.store.link("prefix", recipe.link_name, entry)
    return Toolchain(entry)


def _overlay(inputs: Inputs, source: stack.PatchedSource, prefix: Path) -> None:
    for state in source.states:
        if state.status != "applies":
            inputs.forge.reporter.note(f"Leaving out the patch {state.name}: {state.detail}")
    overlay.build(inputs.forge, inputs.base(), source, prefix)
    Toolchain(prefix).record(
        source={"sha256": inputs.places[0].sha256},
        patches=[
            msgspec.structs.asdict(state) | {"sha256": patch.sha256}
            for patch, state in zip(inputs.patches, source.states, strict=True)
        ],
    )
    trees.seal(prefix)
