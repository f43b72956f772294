"""Gets the programs that the kernels' side needs from the toolchains' side."""

from pathlib import Path

from rocforge.bases.debian import base
from rocforge.bases.prefix import Toolchain
from rocforge.containers import inside
from rocforge.inputs import recipes
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.kernels.compile import KernelTools
from rocforge.store.forge import Forge
from rocforge.toolchain import links

_FIRST_RELEASE_WITH_GFX1250 = 22


def for_compiling(forge: Forge, recipe: Recipe) -> KernelTools:
    """Builds what is missing, unless that was done for this container."""
    if prepared := inside.prepared_tools():
        toolchain, dialect = Toolchain(prepared["toolchain"]), prepared["dialect"]
    else:
        from rocforge.workflows.build import build_with_tdm

        toolchain, dialect = build_with_tdm(forge, recipe)
    return KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)


def disassembler(forge: Forge, recipe: Recipe) -> Path:
    """An llvm-objdump: that of a toolchain which is there, or else Debian's. Builds nothing."""
    if prepared := inside.prepared_tools().get("objdump"):
        return prepared
    # Any will do that knows gfx1250, so a toolchain need not be up to date.
    usable = [recipe] if int(recipe.spec.major) >= _FIRST_RELEASE_WITH_GFX1250 else []
    usable.append(recipes.load_bundled())
    prefixes = [forge.store.path(*links.to_toolchain(each)) for each in usable]
    for prefix in prefixes:
        if (found := Toolchain(prefix).tool("llvm-objdump")).exists():
            return found
    return base.disassembler(forge, next(r for r in usable if r.spec.base and r.spec.base.apt))
