"""The variables that make a toolchain work in a shell."""

import os
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core import hip
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain import links
from rocforge.toolchain.layers import bindings, rocm


def variables(forge: Forge, recipe: Recipe) -> dict[str, str]:
    toolchain = Toolchain(links.require(forge.store, recipe, links.to_toolchain(recipe)))
    # The dialect's folder is named even before it exists, so that it works once it is built.
    prefixes = [toolchain.prefix, forge.store.path(*links.to_project(recipe))]
    exports = {
        "PATH": _search_path(forge, [p / "bin" for p in prefixes], os.getenv("PATH", os.defpath)),
        # Named even without bindings, so that those of another recipe are taken off.
        "PYTHONPATH": _search_path(
            forge, [p / bindings.PACKAGES for p in prefixes], os.getenv("PYTHONPATH", "")
        ),
        "HIP_PLATFORM": rocm.platform(forge.settings, recipe),
        "MLIR_DIR": str(toolchain.prefix / "lib/cmake/mlir"),
        "LLVM_DIR": str(toolchain.prefix / "lib/cmake/llvm"),
        "ROCFORGE_TOOLKIT": str(toolchain.toolkit),
    }
    if not hip.users_rocm_path(forge.settings):
        exports["ROCM_PATH"] = str(toolchain.toolkit)
    return exports


def _search_path(forge: Forge, ours: list[Path], inherited: str) -> str:
    """`ours` takes the place of what an earlier `env` put there."""
    entries = inherited.split(os.pathsep) if inherited else []
    others = [entry for entry in entries if not Path(entry).is_relative_to(forge.store.root)]
    return os.pathsep.join([*map(str, ours), *others])
