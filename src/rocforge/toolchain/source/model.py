"""What CMake says about a configured tree's targets, through its file API."""

import json
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from msgspec import Struct

from rocforge.store import trees

_API = ".cmake/api/v1"


class Target(Struct):
    """A library or program, and those of its C++ files that have no options of their own."""

    name: str
    sources: list[str]
    includes: list[str]
    options: list[str]


def request(build: Path) -> None:
    """Ask the next configure for a model."""
    trees.vacate(build / _API / "query/codemodel-v2").touch()


def read(build: Path) -> list[Target]:
    """Each target comes after those that it depends on."""
    reply = build / _API / "reply"

    def load(name: str) -> Any:
        return json.loads((reply / name).read_text())

    index = load(max(reply.glob("index-*.json")).name)
    model = load(index["reply"]["codemodel-v2"]["jsonFile"])
    listed = {t["id"]: load(t["jsonFile"]) for t in model["configurations"][0]["targets"]}
    needs = {
        name: sorted(need["id"] for need in listed[name].get("dependencies", []))
        for name in sorted(listed)
    }
    root = Path(model["paths"]["source"])
    ordered = (listed[name] for name in TopologicalSorter(needs).static_order() if name in listed)
    return [target for data in ordered for target in _targets(data, root)]


def _targets(data: dict[str, Any], root: Path) -> Iterator[Target]:
    groups = [group for group in data.get("compileGroups", []) if group["language"] == "CXX"]
    if not groups:
        return
    usual = max(groups, key=lambda group: len(group["sourceIndexes"]))
    files = (data["sources"][index] for index in usual["sourceIndexes"])
    yield Target(
        name=data["name"],
        sources=[str(root / file["path"]) for file in files if not file.get("isGenerated")],
        includes=[folder["path"] for folder in usual.get("includes", [])],
        options=[
            *(part["fragment"] for part in usual.get("compileCommandFragments", [])),
            *(f"-D{macro['define']}" for macro in usual.get("defines", [])),
        ],
    )
