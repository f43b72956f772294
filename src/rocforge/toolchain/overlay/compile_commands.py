"""Writes the compile_commands.json with which clangd understands a tree that is being edited."""

import json
from pathlib import Path

from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.toolchain.overlay.debug_request import COMPILE_COMMANDS, DebugRequest
from rocforge.toolchain.overlay.tree import Tree

_FOLDER = ".cache/rocforge"  # in the work tree, where git ignores it


def refresh(tree: Tree, request: DebugRequest) -> None:
    """Also puts there all the generated headers that are at hand: it runs no generator."""
    if not request.tree:
        return
    store, folder = tree.work.forge.store, request.tree / _FOLDER
    entries = {command: tree.entry_of(command) for command in tree.graph.generates}
    at_hand = {c: entry for c, entry in entries.items() if not entry or store.path(*entry).exists()}
    stamp = folder / key_of(str(tree.configuration.entry), [*map(str, at_hand.values())], folder)
    if stamp.exists() and not request.is_undescribed():
        return
    with tree.work.forge.step("Describe the tree to clangd"):
        if folder.exists():
            trees.discard(folder)
        trees.clone(tree.configuration.folder / "build", folder / "build")
        for command in at_hand.keys() - tree.lacks(at_hand):
            for name, (file, _) in tree.outputs_of(command).items():
                trees.share(file, trees.vacate(folder / name))
        trees.write_whole(request.tree / COMPILE_COMMANDS, _database(tree, request.tree))
        stamp.touch()


def _database(tree: Tree, root: Path) -> bytes:
    places = {"src/": f"{root}/", "build/": f"{root}/{_FOLDER}/build/"}
    for name in ("base", "supplement", "compiler"):
        places[f"{name}/"] = f"{(tree.work.root / name).resolve()}/"

    def located(word: str) -> str:
        option = "-I" if word.startswith("-I") else ""
        top, slash, rest = word.removeprefix(option).partition("/")
        return option + places[top + slash] + rest if top + slash in places else word

    alike = {unit.options: unit for unit in tree.graph.compiles.values()}
    flags = {options: [*map(located, unit.flags()), "-UNDEBUG"] for options, unit in alike.items()}
    files = {located(unit.source): flags[unit.options] for unit in tree.graph.compiles.values()}
    entries = [
        {"directory": str(root), "file": file, "arguments": [*arguments, "-c", file]}
        for file, arguments in files.items()
    ]
    return json.dumps(entries).encode()
