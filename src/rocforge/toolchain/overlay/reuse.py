"""Takes archives and binaries from stored prefixes that were made of the very same objects."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from rocforge.bases.base import ROOT
from rocforge.bases.prefix import Toolchain
from rocforge.store import entries
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.store.store import Store
from rocforge.toolchain.overlay.link import real_file
from rocforge.toolchain.overlay.plan import Plan
from rocforge.toolchain.overlay.tree import Tree

_PREFIXES_TO_TRY = 20


def keys_of(tree: Tree, plan: Plan, object_key: Callable[[str], str]) -> dict[str, str]:
    """A key for each output of the plan, made of its command and all that is new in it."""
    graph, keys = tree.graph, {name: object_key(name) for name in plan.compile}
    for output in (*plan.archive, *plan.link):
        command = graph.archives.get(output) or graph.links.get(output)
        held = [keys.get(name) for name in graph.inputs(output) if name not in graph.links]
        scripts = tree.changes_in(scripts_of(tree, output))
        keys[output] = key_of(tree.work.identity, command, held, scripts)
    return {output: keys[output] for output in (*plan.archive, *plan.link)}


def scripts_of(tree: Tree, output: str) -> list[str]:
    """The files of the workspace that a link names, such as its version script."""
    words = tree.graph.links.get(output, ())
    return [word.rpartition(f"{ROOT}/")[2].replace("/./", "/") for word in words if ROOT in word]


def find(store: Store, keys: Mapping[str, str]) -> dict[str, Path]:
    """The stored files that have these keys, from the prefixes that were used last."""
    found: dict[str, Path] = {}
    prefixes = entries.listed(store, [Kind.OVERLAYS, Kind.TOOLCHAINS])
    with contextlib.suppress(FileNotFoundError):  # another run has just removed one
        prefixes.sort(key=lambda prefix: -prefix.stat().st_mtime)
    for prefix in prefixes[:_PREFIXES_TO_TRY]:
        try:
            overlay = Toolchain(prefix).manifest().overlay
        except (OSError, msgspec.DecodeError):
            continue
        same = [o for o, key in keys.items() if overlay and overlay.made_of.get(o) == key]
        if set(same) - found.keys() and store.has(Kind(prefix.parent.name), prefix.name):
            found = {output: real_file(prefix, output) for output in same} | found
    return found
