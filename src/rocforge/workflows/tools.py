"""Gets the programs that the kernels' side needs from the toolchains' side."""

from pathlib import Path

from rocforge.bases.debian import base
from rocforge.bases.prefix import Toolchain
from rocforge.containers import inside
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.kernels.compile import KernelTools
from rocforge.store.forge import Forge
from rocforge.toolchain import links


def for_compiling(forge: Forge, recipe: Recipe) -> KernelTools:
    """Builds what is missing, unless that was done for this container."""
    if prepared := inside.prepared_tools():
        toolchain, dialect = Toolchain(prepared["toolchain"]), prepared["dialect"]
    else:
        from rocforge.workflows.build import build_with_tdm

        toolchain, dialect = build_with_tdm(forge, recipe)
    return KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)


def disassembler(forge: Forge, recipe: Recipe) -> Path:
    """An llvm-objdump: the toolchain's if it is built, or else Debian's. Builds nothing."""
    built = Toolchain(forge.store.path(*links.to_toolchain(recipe))).tool("llvm-objdump")
    if (found := inside.prepared_tools().get("objdump", built)).exists():
        return found
    if not (recipe.spec.base and recipe.spec.base.apt):
        raise UsageError(
            f"the recipe {recipe.name} has no packages to take a disassembler from",
            f"run `rocforge build-llvm --recipe {recipe.reference}` first",
        )
    return base.disassembler(forge, recipe)
