"""From a recipe to a toolchain: LLVM's binaries, then the ROCm layer, then the probes."""

from pathlib import Path

from rocforge import hip
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.store import trees
from rocforge.store.keys import key_of, tree_digest
from rocforge.toolchain import Toolchain, methods, probes
from rocforge.toolchain.methods import Method


def inputs_of(method: Method) -> dict[str, object]:
    """All that shapes a toolchain, by name. Its key is made of these."""
    return {
        **method.inputs,
        "rocm": method.layer.inputs(),
        "probes": [tree_digest(patch.probes) for patch in method.patches if patch.probes],
    }


def build(forge: Forge, recipe: Recipe) -> Toolchain:
    """The recipe's toolchain, built as far as the store does not have it."""
    forge.reporter.note(
        f"Recipe {recipe.name}, HIP_PLATFORM={hip.platform(forge.settings, recipe)}"
    )
    method = methods.choose(forge, recipe)
    inputs = inputs_of(method)
    key = key_of(inputs)

    def make(prefix: Path) -> None:
        trees.clone(method.ensure().prefix, prefix)
        toolchain = Toolchain(prefix)
        method.layer.add_to(forge, toolchain, method.source.tree)
        results = probes.run(forge, toolchain, method.source.applied)
        results.require_success("probes")
        toolchain.record(key=key, inputs=inputs, probes=results.passed)
        trees.seal(prefix)

    entry = forge.store.ensure("toolchains", key, make)
    forge.store.link("prefix", recipe.link_name, entry)
    return Toolchain(entry)
