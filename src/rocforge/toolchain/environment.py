"""The variables that make a toolchain work in a shell."""

import os
from pathlib import Path

from rocforge import hip
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.toolchain import Toolchain, stable_link


def variables(forge: Forge, recipe: Recipe) -> dict[str, str]:
    toolchain = Toolchain(stable_link(forge, recipe))
    # The dialect's folder is named even before it exists, so that it works once it is built.
    ours = [toolchain.prefix / "bin", forge.store.path("dialect", recipe.link_name) / "bin"]
    inherited = os.environ.get("PATH", os.defpath).split(os.pathsep)
    others = [entry for entry in inherited if not Path(entry).is_relative_to(forge.store.root)]
    exports = {
        "PATH": os.pathsep.join([*map(str, ours), *others]),
        "HIP_PLATFORM": hip.platform(forge.settings, recipe),
        "MLIR_DIR": str(toolchain.prefix / "lib/cmake/mlir"),
        "LLVM_DIR": str(toolchain.prefix / "lib/cmake/llvm"),
        "ROCFORGE_TOOLKIT": str(toolchain.toolkit),
    }
    if not hip.users_rocm_path(forge.settings):
        exports["ROCM_PATH"] = str(toolchain.toolkit)
    return exports
