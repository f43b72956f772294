"""From a recipe to a toolchain: LLVM's binaries, then the layers, then the probes."""

from pathlib import Path

from rocforge import hip
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.store import trees
from rocforge.store.keys import key_of, tree_digest
from rocforge.toolchain import Toolchain, bindings, c_api, methods, probes
from rocforge.toolchain.base import packages
from rocforge.toolchain.methods import Method


def inputs_of(method: Method) -> dict[str, object]:
    """All that shapes a toolchain, by name. Its key is made of these."""
    python = bindings.Layer.find(method.recipe)
    return {
        **method.inputs,
        "c_api": c_api.LOGIC_VERSION,
        "python": python and python.inputs(),
        "rocm": method.layer.inputs(),
        "probes": [tree_digest(patch.probes) for patch in method.patches if patch.probes],
    }


def build(forge: Forge, recipe: Recipe) -> Toolchain:
    """The recipe's toolchain, built as far as neither the store nor the cache has it."""
    forge.reporter.note(
        f"Recipe {recipe.name}, HIP_PLATFORM={hip.platform(forge.settings, recipe)}"
    )
    if forge.settings.toolchain:
        from rocforge.toolchain import unpacked

        entry = unpacked.adopt(forge, forge.settings.toolchain, recipe)
    else:
        entry = packages.choosing_anew(forge, lambda: _ensure(forge, recipe))
    forge.store.link("prefix", recipe.link_name, entry)
    return Toolchain(entry)


def _ensure(forge: Forge, recipe: Recipe) -> Path:
    method = methods.choose(forge, recipe)
    inputs = inputs_of(method)
    key = key_of(inputs)

    def make(prefix: Path) -> None:
        if python := bindings.Layer.find(recipe):
            python.prepare(forge)
        trees.clone(method.ensure().prefix, prefix)
        toolchain = Toolchain(prefix)
        c_api.add_to(toolchain)
        if python:
            python.add_to(forge, toolchain, method.source.tree, method.settings())
        method.layer.add_to(forge, toolchain, method.source.tree)
        results = probes.run(forge, toolchain, method.source.applied)
        results.require_success("probes")
        toolchain.record(key=key, inputs=inputs, probes=results.passed)
        trees.seal(prefix)

    return forge.store.ensure("toolchains", key, make)
