"""Carries out a plan: LLVM's binaries, then the layers, then the probes."""

import dataclasses
import functools
import shutil
from collections.abc import Callable
from pathlib import Path

import msgspec

from rocforge.bases.debian import packages
from rocforge.bases.installed import facts
from rocforge.bases.installed.base import InstalledBase
from rocforge.bases.manifest import PatchRecord, SourceSection
from rocforge.bases.prefix import BUNDLED_COMPILER, Toolchain
from rocforge.inputs import recipes
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import release
from rocforge.store import trees
from rocforge.store.binaries import needs
from rocforge.store.forge import Forge
from rocforge.toolchain import borrowing, gaps, links, probes
from rocforge.toolchain.layers import bindings, c_api, rocm
from rocforge.toolchain.plan import Binaries, BuildPlan, resolve, resolve_binaries
from rocforge.toolchain.source.builder import SourceBuild

Source = Callable[[], PatchedSource]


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
    toolchain = Toolchain(prefix)
    settled(recipe, toolchain)  # `llvm` is in no key, so a stored toolchain may be of another
    forge.store.link(*links.to_toolchain(recipe), prefix)
    gaps.report(forge, recipe, toolchain)
    return toolchain


def settled(recipe: Recipe, toolchain: Toolchain) -> Recipe:
    """The recipe with the version that it was built to. Refuses one that names another."""
    return recipe.of_release(toolchain.manifest().llvm, "what it builds")


def describe_edit(forge: Forge, binaries: Binaries) -> None:
    """Gives the work tree among the patches its compile_commands.json."""
    from rocforge.toolchain.overlay import comparing, compile_commands

    base = binaries.start
    assert not isinstance(base, SourceBuild)
    with comparing.compared(forge, base, binaries.settings, binaries.stack.apply(forge)) as both:
        compile_commands.refresh(both.new, binaries.debug)


def _ensure_toolchain(forge: Forge, plan: BuildPlan) -> Path:
    source = functools.cache(lambda: plan.binaries.stack.apply(forge))

    start = plan.binaries.start

    def make(prefix: Path) -> None:
        if isinstance(start, SourceBuild):
            if not forge.store.find(*plan.binaries.entry):
                start.require_disk(forge)  # before the source is fetched
            release.settle(plan.recipe, source().file)
        if isinstance(start, InstalledBase):
            base = start.materialise(forge)
            facts.require_fit(plan.recipe, base)
            forge.reporter.note(f"The base is {facts.summary(base)}")
            if not plan.binaries.stack.specs:
                _take_as_it_is(forge, plan, base, prefix)
                return
        if plan.python:
            plan.python.prepare(forge, source().file)
        runner = plan.rocm.prepare(forge, source())
        trees.clone(_ensure_binaries(forge, plan.binaries, source), prefix)
        toolchain = Toolchain(prefix)
        if plan.compiler:
            plan.compiler.record_in(toolchain)
            toolchain = borrowing.with_compiler(forge, toolchain)
        elif any(each.state.status != "not-applicable" for each in source().errata):
            _mend_own_clang(forge, plan, prefix)
        c_api.add_to(toolchain)
        if plan.python:
            shutil.rmtree(prefix / bindings.PACKAGES, ignore_errors=True)  # a prefix's own
            plan.python.add_to(forge, toolchain, source().tree, plan.binaries.settings)
        plan.rocm.add_to(forge, toolchain, runner)
        passed, found = probes.check(forge, toolchain, source().applied, source().errata)
        toolchain.record(key=plan.toolchain.key, inputs=plan.inputs, probes=passed, errata=found)
        if toolchain.manifest().from_source:
            toolchain.record(needs=needs(prefix, trees.walk(prefix)))
        trees.seal(prefix)

    prefix = forge.store.ensure(*plan.toolchain, make)
    if isinstance(start, InstalledBase):  # what the recipe says of it is in no key
        facts.require_fit(plan.recipe, Toolchain(prefix))
    if plan.binaries.debug.is_undescribed():
        describe_edit(forge, plan.binaries)
    return prefix


def _take_as_it_is(forge: Forge, plan: BuildPlan, base: Toolchain, prefix: Path) -> None:
    """Makes a toolchain of a prefix that has no source. Nothing is compiled."""
    trees.clone(base.prefix, prefix)
    toolchain = Toolchain(prefix)
    assert plan.compiler
    plan.compiler.record_in(toolchain)
    c_api.add_to(toolchain)
    plan.rocm.add_to(forge, toolchain, None)
    found = probes.of_prebuilt(forge, toolchain, plan.binaries.stack.errata)
    toolchain.record(key=plan.toolchain.key, inputs=plan.inputs, probes=[], errata=found)
    trees.seal(prefix)


def _ensure_binaries(forge: Forge, binaries: Binaries, source: Source) -> Path:
    """The binaries, without the layers that depend on the host's ROCm and Python."""

    def make(prefix: Path) -> None:
        start = binaries.start
        if isinstance(start, SourceBuild):
            start.build(forge, source().tree, prefix)
        elif (
            isinstance(start, InstalledBase)
            and not binaries.debug.inputs()
            and start.is_enough(forge, source())
        ):
            trees.clone(start.materialise(forge).prefix, prefix)
        else:
            from rocforge.toolchain.overlay import building

            building.build(forge, start, binaries.settings, source(), binaries.debug, prefix)
        for state in source().states:
            if state.status != "applies":
                forge.reporter.note(f"Left out the patch {state.name}: {state.detail}")
        records = [
            PatchRecord(**msgspec.structs.asdict(each.state), sha256=each.patch.sha256)
            for each in source().stacked
        ]
        Toolchain(prefix).record(source=SourceSection(binaries.stack.identity), patches=records)
        trees.seal(prefix)

    return forge.store.ensure(*binaries.entry, make)


def _mend_own_clang(forge: Forge, plan: BuildPlan, prefix: Path) -> None:
    """A clang that has a libLLVM of its own gets one with the errata, and with no other patch."""
    libraries = [
        file
        for file in prefix.glob(f"{BUNDLED_COMPILER}/lib/libLLVM.so.*")
        if not file.is_symlink()
    ]
    if not libraries:
        return
    base = plan.recipe.spec.base
    provider = plan.recipe if base and base.apt else recipes.load_bundled()
    spec = msgspec.structs.replace(provider.spec, patches=[], debug=[])
    binaries = resolve_binaries(forge, dataclasses.replace(provider, spec=spec))
    source = functools.cache(lambda: binaries.stack.apply(forge))
    mended = _ensure_binaries(forge, binaries, source)
    for library in libraries:
        trees.share(mended / "lib" / library.name, trees.vacate(library))
