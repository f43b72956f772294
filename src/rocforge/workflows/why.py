"""Says which inputs differ between a recipe's toolchain and the nearest one in the store."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from rocforge.bases.prefix import Toolchain
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import entries
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind
from rocforge.store.store import Store
from rocforge.toolchain.plan import resolve


def explain(forge: Forge, recipe: Recipe) -> list[str]:
    plan, lines = resolve(forge, recipe), []
    for entry in (plan.toolchain, plan.project(forge.store, cache=forge.cache)):
        if forge.store.has(*entry):
            lines.append(f"{entry} is in the store")
            continue
        is_cached = forge.cache and forge.cache.has(*entry)
        lines.append(f"{entry} {'will come from the cache' if is_cached else 'must be built'}")
        if entry.kind == Kind.DIALECTS:
            lines.append("  its key covers the toolchain's, and the dialect's files")
        elif found := nearest(forge.store, plan.inputs):
            lines[-1] += f"; since {entry.kind}/{found[0].name}:"
            lines += [f"  {line}" for line in found[1] or ["no input differs, but it is damaged"]]
        else:
            lines.append("  the store has no toolchain to compare it with")
    return lines


def nearest(store: Store, inputs: Mapping[str, object]) -> tuple[Path, list[str]] | None:
    """The stored toolchain with the fewest differences, and of those the last used."""
    wanted = json.loads(json.dumps(inputs, default=os.fspath))  # as a manifest would have it
    found = []
    for entry in entries.listed(store, [Kind.TOOLCHAINS]):
        try:
            stored = Toolchain(entry).manifest().inputs or {}
        except (OSError, msgspec.DecodeError):
            continue
        found.append((entry, differences(stored, wanted)))
    return min(found, key=lambda pair: (len(pair[1]), -pair[0].stat().st_mtime), default=None)


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    before, after = _flatten(old), _flatten(new)
    lines = []
    for name in sorted(before.keys() | after.keys()):
        if name not in before:
            lines.append(f"{name}: added, as {_short(after[name])}")
        elif name not in after:
            lines.append(f"{name}: removed")
        elif before[name] != after[name]:
            lines.append(f"{name}: {_short(before[name])} -> {_short(after[name])}")
    if old.get("patches") != new.get("patches") and not any(x.startswith("patches") for x in lines):
        lines.append("patches: in another order")
    return lines


def _flatten(inputs: Mapping[str, Any], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in inputs.items():
        if prefix + name == "patches":
            value = dict(value)
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def _short(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28,}", r"\1", text)
