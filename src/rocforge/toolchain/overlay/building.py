"""Makes an overlay: the base as it would be, had it been built from the patched source."""

from collections.abc import Collection
from pathlib import Path

from rocforge.bases.base import Base
from rocforge.bases.manifest import OverlaySection
from rocforge.bases.prefix import Toolchain
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.overlay import (
    compile_commands,
    debugging,
    frozen,
    generators,
    installing,
    plan,
    reuse,
)
from rocforge.toolchain.overlay.comparing import Comparison, compared
from rocforge.toolchain.overlay.compiler import Compiler
from rocforge.toolchain.overlay.debug_request import DebugRequest
from rocforge.toolchain.overlay.link import Linker, real_file
from rocforge.toolchain.overlay.plan import Plan


def build(
    forge: Forge,
    base: Base,
    settings: object,
    patched: PatchedSource,
    debug: DebugRequest,
    prefix: Path,
) -> None:
    """Fills `prefix`. `settings` is all that shapes it, apart from the source and the patches."""
    with compared(forge, base, settings, patched, debug.copies_in_tree()) as comparison:
        old, new = comparison.old, comparison.new
        stale = plan.stale_objects(old.graph, new.graph, new.reached)
        by_patches = plan.make(old.baseline, old.graph, new.graph, stale)

        compiler = Compiler(new)
        for_debugging = debugging.prepare(new, compiler, debug)
        todo = by_patches
        if for_debugging.objects:
            todo = plan.make(
                old.baseline,
                old.graph,
                new.graph,
                stale | for_debugging.named,
                for_debugging.helpers,
            )

        made_of = _remake(comparison, compiler, todo, prefix)
        installing.install(old, new, prefix, base.adapt_exports)
        debugging.install_sources(new, for_debugging, prefix)
        compile_commands.refresh(new, debug)
        generators.require_settled(new, by_patches.changed, prefix)
        if header := frozen.changed_header(new, patched.source, base.facts.frozen_folders):
            frozen.set_apart(new, prefix)

        Toolchain(prefix).record(
            overlay=OverlaySection(
                recompiled=_sources(comparison, todo.stale),
                replaced=sorted(made_of),
                removed=todo.remove,
                debugged=_sources(comparison, for_debugging.named),
                hidden_from_clang=header and header.partition("/")[2],
                made_of=made_of,
                parts=_parts(comparison, compiler, todo),
            )
        )


def _remake(comparison: Comparison, compiler: Compiler, todo: Plan, prefix: Path) -> dict[str, str]:
    """Fills the prefix with the base and what replaces parts of it. Returns the keys of those."""
    new, work = comparison.new, comparison.new.work
    keys = reuse.keys_of(new, todo, lambda name: compiler.entry_of(name).key)
    ready = reuse.find(work.forge.store, keys)
    outputs = [output for output in keys if output not in ready]
    needed = {name for output in outputs for name in new.graph.inputs(output)}
    objects = compiler.compile(
        "Compile what the patches reach", [n for n in todo.compile if n in needed]
    )
    scripts = [name for output in outputs for name in reuse.scripts_of(new, output)]
    new.generate("Write the version scripts", new.commands_for(scripts))

    with work.forge.step("Relink") as step:
        trees.clone(work.base.prefix, prefix)
        for name in new.baseline.installed:
            if (file := work.prebuilt(name)) and not (prefix / name).exists():
                trees.share(file, prefix / name)  # from the supplement
        for name in todo.remove:
            real_file(prefix, name).unlink()
        for output, file in ready.items():
            trees.share(file, trees.vacate(real_file(prefix, output)))
        linker = Linker(comparison.old, new, objects, prefix)
        step.within_memory(lambda jobs: linker.run(step, outputs, jobs), work.forge.settings.jobs)
    return keys


def _sources(comparison: Comparison, objects: Collection[str]) -> list[str]:
    units = comparison.new.graph.compiles
    return sorted({units[name].source.removeprefix("src/") for name in objects})


def _parts(comparison: Comparison, compiler: Compiler, todo: Plan) -> list[str]:
    """The stored results that the next edit needs, whether or not this build had to use them."""
    old, new = comparison.old, comparison.new
    read = new.reads(new.graph.compiles[name].source for name in todo.compile)
    generated = filter(None, map(new.entry_of, new.commands_for(read)))
    objects = map(compiler.entry_of, todo.compile)
    return sorted(map(str, {*comparison.parts, *old.compared, *new.compared, *generated, *objects}))
