"""Carries out a plan: LLVM's binaries, then the layers, then the probes."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

import msgspec

from rocforge.bases.debian import packages
from rocforge.bases.manifest import PatchRecord, SourceSection
from rocforge.bases.prefix import Toolchain
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain import links, probes
from rocforge.toolchain.layers import c_api, rocm
from rocforge.toolchain.plan import BuildPlan, resolve
from rocforge.toolchain.source.builder import SourceBuild


@dataclasses.dataclass(frozen=True)
class Unpatched:
    """The binaries that an overlay starts from, and the tree that they were built from."""

    toolchain: Toolchain
    tree: Path


def build(forge: Forge, recipe: Recipe) -> Toolchain:
    """The recipe's toolchain, built as far as neither the store nor the cache has it."""
    forge.reporter.note(
        f"Recipe {recipe.name}, HIP_PLATFORM={rocm.platform(forge.settings, recipe)}"
    )
    if forge.settings.toolchain:
        from rocforge.toolchain.packaging import unpacked

        prefix = unpacked.adopt(forge, forge.settings.toolchain, recipe)
    else:
        prefix = packages.retry_if_withdrawn(
            forge, lambda: _ensure_toolchain(forge, resolve(forge, recipe))
        )
    forge.store.link(*links.to_toolchain(recipe), prefix)
    return Toolchain(prefix)


def ensure_binaries(
    forge: Forge, plan: BuildPlan, source: Callable[[], PatchedSource] | None = None
) -> Toolchain:
    """The binaries, without the layers that depend on the host's ROCm and Python."""
    binaries = plan.binaries

    def make(prefix: Path) -> None:
        start = binaries.start
        if isinstance(start, SourceBuild):
            start.require_disk(forge)
        patched = source() if source else binaries.stack.apply(forge)
        if isinstance(start, SourceBuild):
            start.build(forge, patched.tree, plan.rocm, prefix)
        else:
            from rocforge.toolchain.overlay import building

            below = unpatched(forge, plan)
            assert below
            building.build(
                forge,
                binaries.settings,
                start.facts,
                below.toolchain,
                below.tree,
                patched.tree,
                prefix,
            )
        for state in patched.states:
            if state.status != "applies":
                forge.reporter.note(f"Left out the patch {state.name}: {state.detail}")
        records = [
            PatchRecord(**msgspec.structs.asdict(each.state), sha256=each.patch.sha256)
            for each in patched.stacked
        ]
        Toolchain(prefix).record(source=SourceSection(binaries.stack.identity), patches=records)
        trees.seal(prefix)

    return Toolchain(forge.store.ensure(*binaries.entry, make))


def unpatched(forge: Forge, plan: BuildPlan) -> Unpatched | None:
    """What the plan's overlay starts from. A source build has nothing below it."""
    start, stack = plan.binaries.start, plan.binaries.stack
    if isinstance(start, SourceBuild):
        return None
    toolchain = start.materialise(forge)
    if not start.facts.patches:
        return Unpatched(toolchain, stack.apply(forge).pristine)
    return Unpatched(
        toolchain, dataclasses.replace(stack, patches=start.facts.patches).apply(forge).tree
    )


def _ensure_toolchain(forge: Forge, plan: BuildPlan) -> Path:
    source = functools.cache(lambda: plan.binaries.stack.apply(forge))

    def make(prefix: Path) -> None:
        if plan.python:
            plan.python.prepare(forge)
        trees.clone(ensure_binaries(forge, plan, source).prefix, prefix)
        toolchain = Toolchain(prefix)
        c_api.add_to(toolchain)
        if plan.python:
            plan.python.add_to(forge, toolchain, source().tree, plan.binaries.settings)
        plan.rocm.add_to(forge, toolchain, source().tree)
        results = probes.run(forge, toolchain, source().applied)
        results.require_success("probes")
        toolchain.record(key=plan.toolchain.key, inputs=plan.inputs, probes=results.passed)
        trees.seal(prefix)

    return forge.store.ensure(*plan.toolchain, make)
