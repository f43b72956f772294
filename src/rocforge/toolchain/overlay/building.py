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
    outsiders,
    plan,
    provenance,
    reuse,
)
from rocforge.toolchain.overlay.comparing import Comparison, compared
from rocforge.toolchain.overlay.compiler import Compiler
from rocforge.toolchain.overlay.debug_request import DebugRequest
from rocforge.toolchain.overlay.link import Linker, real_file
from rocforge.toolchain.overlay.plan import Plan
from rocforge.toolchain.overlay.tree import Tree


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
        is_inferred = new.work.origin.is_inferred
        if is_inferred:
            outsiders.require_known_archives(old)

        compiler = Compiler(new)
        for_debugging = debugging.prepare(new, compiler, debug)
        todo = by_patches = _plan(comparison, stale)
        if for_debugging.objects:
            todo = _plan(comparison, stale | for_debugging.named, for_debugging.helpers)
        checks = provenance.require_own(old, new, todo.compile) if is_inferred else []

        made_of = _remake(comparison, compiler, todo, prefix)
        left_out = outsiders.leave_out(old, prefix) if new.work.origin.has_outsiders else []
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
                left_out=left_out,
                hidden_from_clang=header and header.partition("/")[2],
                made_of=made_of,
                parts=sorted({*_parts(comparison, compiler, todo), *map(str, checks)}),
            )
        )


def _plan(comparison: Comparison, stale: set[str], only_shared: Collection[str] = ()) -> Plan:
    old, new, origin = comparison.old, comparison.new, comparison.new.work.origin
    tools = None
    if origin.is_inferred:  # ld.lld is a link to lld
        tools = [f"bin/{name.removeprefix('ld.')}" for name in origin.lacking_tools]
    return plan.make(old.baseline, old.graph, new.graph, stale, only_shared, tools)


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
        if work.origin.is_inferred:
            _replace_copies(new, keys, prefix)
    return keys


def _replace_copies(tree: Tree, outputs: Collection[str], prefix: Path) -> None:
    """A prefix may have a copy of a program where LLVM installs a link, as ld.lld is of lld."""
    base = tree.work.base.prefix
    files = tree.work.forge.store.inventories[base]
    for output in tree.graph.links.keys() & set(outputs):
        made = real_file(prefix, output)
        if old := files.get(str(made.relative_to(prefix.resolve()))):
            for name, file in files.items():
                if file.content == old.content and prefix.resolve() / name != made:
                    trees.share(made, trees.vacate(prefix / name))
    if (prefix / "bin/lld").exists() and not (prefix / "bin/ld.lld").exists():
        trees.vacate(prefix / "bin/ld.lld").symlink_to("lld")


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
