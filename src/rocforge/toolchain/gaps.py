"""Says at every use what a toolchain lacks, as it may have been built by somebody else."""

from collections.abc import Sequence

from rocforge.bases.installed import facts
from rocforge.bases.prefix import Toolchain
from rocforge.inputs.patches import errata
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain import probes
from rocforge.toolchain.layers import runner
from rocforge.toolchain.source import portable

_MOST_NAMED = 5


def report(forge: Forge, recipe: Recipe, toolchain: Toolchain) -> None:
    manifest = toolchain.manifest()
    if manifest.overlay and (header := manifest.overlay.hidden_from_clang):
        forge.reporter.warn(
            f"clang cannot be rebuilt, and was compiled with {header}, which the patches change. "
            "It keeps a libLLVM without your patches; llc, opt, lld and MLIR's tools have them"
        )
    if recipe.spec.compiler == portable.NAME and (excess := portable.excess(manifest.needs or {})):
        forge.reporter.warn(
            f"this toolchain needs {', '.join(excess)}, and so is not portable. "
            "Most likely, one of its options links a library of this host"
        )
    if manifest.prefix:
        _report_of_prefix(forge, recipe, toolchain)
    if manifest.overlay:
        _report_left_out(forge, toolchain, manifest.overlay.left_out)
    found = manifest.errata or probes.find_errata(forge, toolchain, recipe)
    if remaining := [erratum for erratum in found if erratum.remains]:
        listed = "; ".join(f"{each.name} ({', '.join(each.remains)})" for each in remaining)
        forge.reporter.warn(
            f"this toolchain still has errata for gfx1250, and may miscompile: {listed}"
            + ". Give the recipe the base's `source`, and they are fixed" * (not recipe.spec.source)
        )


def _report_of_prefix(forge: Forge, recipe: Recipe, toolchain: Toolchain) -> None:
    warn = forge.reporter.warn
    lacking = facts.lacking_tools(toolchain, recipe.spec)
    if recipe.spec.rocm.runner and not (toolchain.prefix / "lib" / runner.LIBRARY).exists():
        lacking.append(runner.LIBRARY)
    if lacking:
        way_out = ". Give the recipe the base's `source`, and what is missing is built"
        warn(f"the base has no {', '.join(lacking)}" + way_out * (not recipe.spec.source))
    if errata.load(recipe, listed=()) and not probes.can_probe(toolchain):
        warn("without llc and FileCheck, nothing tells which errata for gfx1250 the base has")


def _report_left_out(forge: Forge, toolchain: Toolchain, left_out: Sequence[str]) -> None:
    if named := [name for name in left_out if not (toolchain.prefix / name).exists()]:
        more = f" and {len(named) - _MOST_NAMED} more" * (len(named) > _MOST_NAMED)
        forge.reporter.warn(
            f"the base's {', '.join(named[:_MOST_NAMED])}{more} would not have the patches, "
            "and so the overlay leaves that out"
        )
