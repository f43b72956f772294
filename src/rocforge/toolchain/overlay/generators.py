"""The programs that write code: builds those that the base lacks, and checks patched ones."""

import posixpath
from collections.abc import Collection, Sequence
from pathlib import Path

from rocforge.bases.base import cannot_overlay
from rocforge.core import process
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain.overlay import estimates, link
from rocforge.toolchain.overlay.compiler import Compiler
from rocforge.toolchain.overlay.graph import Generate
from rocforge.toolchain.overlay.projects import GENERATORS
from rocforge.toolchain.overlay.tree import Tree
from rocforge.toolchain.overlay.workspace import Workspace


def entry_of(work: Workspace) -> Entry:
    return Entry(Kind.BASELINES, key_of(work.identity, "generators"))


def ensure_missing(tree: Tree) -> dict[str, Path]:
    """The generators that the base lacks, built from its own source."""
    work, graph = tree.work, tree.graph
    needed = {command.generator for command in graph.generates} & GENERATORS.keys()
    names = sorted(n for n in needed if not work.base.tool(n.replace("-min-", "-")).exists())

    def make(folder: Path) -> None:
        tree.check_out()
        work.use_generators({})
        _build(tree, names, work.base.prefix, "$ORIGIN/../base/lib", folder)

    folder = work.forge.store.ensure(*entry_of(work), make)
    return {name: work.place(folder / name, f"tools/{name}") for name in names}


def require_settled(tree: Tree, changed: Collection[str], prefix: Path) -> None:
    """Some generators hold or load patched code. Then they must write what they wrote before.

    `changed` are the binaries in `prefix` that differ from the base's.
    """
    patched = {
        name: prefix / "bin" / name
        for name, folder in GENERATORS.items()
        if f"bin/{name}" in changed or any(n.startswith(f"src/{folder}/") for n in tree.changed)
    }
    commands = [
        command
        for command in tree.graph.generates
        if command.generator.replace("-min-", "-") in patched
        and not estimates.is_for_a_back_end(command)
    ]
    if not commands:
        return
    work = tree.work
    if lacking := [name for name, program in patched.items() if not program.exists()]:
        _build(tree, lacking, prefix, str(prefix / "lib"), folder := work.root / "build/bin")
        patched |= {name: folder / name for name in lacking}
    inputs = tree.reads(name for command in commands for name in command.inputs)
    tree.generate("Run TableGen", [*tree.commands_for(inputs), *commands])
    if "llvm-tblgen" in patched:
        patched["llvm-min-tblgen"] = patched["llvm-tblgen"]
    work.use_generators(patched)
    with work.forge.step("Check the patched generators", total=len(commands)) as step:

        def check(command: Generate) -> None:
            before = tree.outputs_of(command)
            for name, content in tree.run(step, command).items():
                if content != before[name][0].read_bytes():
                    raise cannot_overlay(
                        f"the patches change the program that generates {posixpath.basename(name)}"
                    )
            step.advance()

        for is_an_input in (True, False):  # so that none is rewritten while it is being read
            group = [c for c in commands if is_an_input != inputs.isdisjoint(c.outputs)]
            process.in_parallel(check, group, work.forge.settings.jobs)


def _build(tree: Tree, names: Sequence[str], prefix: Path, rpath: str, folder: Path) -> None:
    """Makes these generators in `folder`, with the libraries of `prefix`."""
    graph = tree.graph
    units = [o for name in names for o in graph.inputs(f"bin/{name}") if o in graph.compiles]
    objects = Compiler(tree).compile("Compile the generators that the base lacks", units)
    with tree.work.forge.step("Link those generators") as step:
        for name in names:
            command = [objects.get(word, word) for word in graph.links[f"bin/{name}"]]
            link.run(step, tree.work, command, prefix, folder / name, rpath)
