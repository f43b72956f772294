"""Writes patches and recipes: the user's in place, and bundled ones as the user's own copies."""

import re
import shutil
from pathlib import Path

import yaml

from rocforge import bundled
from rocforge.errors import UsageError
from rocforge.patches import diffs, spec
from rocforge.patches.stack import Choice
from rocforge.recipes import Recipe
from rocforge.store import trees


def write_patch(recipe: Recipe, name: str, old: Choice | None, text: bytes) -> list[Path]:
    file = f"llvm-{recipe.spec.major}.patch"
    if not old:
        return _start_folder(Path.cwd() / "patches" / name, file, text)
    path = old.patch.path
    if path.is_file():
        return [_write(path, text)]
    if _is_bundled(path):
        path = _require_free(Path.cwd() / "patches" / name)
        shutil.copytree(old.patch.path, path, copy_function=shutil.copyfile)
    if old.state.status == "applies" or old.state.variant == file:
        return [_write(path / old.state.variant, text)]
    # It was written for another release, which still needs it.
    if (path / file).exists():
        file = f"llvm-{recipe.spec.major}-{len(old.patch.variants) + 1}.patch"
    variant: dict[str, object] = {"patch": file}
    if old.variant.spec.probes is not None:
        variant["probes"] = old.variant.spec.probes
    return [_write(path / file, text), _append(path / spec.FILE, "variants", [], variant)]


def add_to_recipe(recipe: Recipe, name: str) -> Path:
    """Returns the file that now lists the patch."""
    path = recipe.path
    if _is_bundled(path):
        path = _require_free(Path.cwd() / "recipes" / path.name)
        _write(path, f"extends: {recipe.name}\n".encode())
    return _append(path, "patches", recipe.spec.patches, name)


def _is_bundled(path: Path) -> bool:
    """At the root of a checkout, rocforge's files are the user's too."""
    is_ours = path.parent in (bundled.ROOT / "patches", bundled.ROOT / "recipes")
    return is_ours and Path.cwd() != bundled.CHECKOUT


def _require_free(path: Path) -> Path:
    if path.exists():
        raise UsageError(f"{path} is in the way", "move it, and save again")
    return path


def _start_folder(folder: Path, file: str, text: bytes) -> list[Path]:
    purpose = diffs.commits(text)[0].message.partition("\n")[0] or folder.name
    described = {"schema": spec.FORMAT, "purpose": purpose, "variants": [{"patch": file}]}
    return [
        _write(_require_free(folder / file), text),
        _write(folder / spec.FILE, yaml.safe_dump(described, sort_keys=False).encode()),
    ]


def _write(path: Path, content: bytes) -> Path:
    trees.write_whole(path.resolve(), content)
    return path


def _append(path: Path, key: str, inherited: list[str], item: object) -> Path:
    """Adds to a list in a YAML file, as text, so that its comments and layout stay."""
    data = path.read_bytes()
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    root = yaml.compose(text, yaml.BaseLoader)
    assert isinstance(root, yaml.MappingNode)  # it has been loaded before
    found = next((value for name, value in root.value if name.value == key), None)
    if found is None:
        start = end = root.end_mark.index - bool(root.flow_style)
        added = f"{key}: {_spell([*inherited, item])}"
        added = f", {added}" if root.flow_style else f"{' ' * root.start_mark.column}{added}\n"
    elif not (isinstance(found, yaml.SequenceNode) and found.value):
        start, end = found.start_mark.index, found.end_mark.index
        added = " " * (start == end) + _spell([*inherited, item])
    elif found.flow_style:
        start = end = found.value[-1].end_mark.index
        added = f", {_spell(item)}"
    else:
        start = end = text.rfind("\n", 0, found.end_mark.index) + 1
        dash = re.search(r"(?m)^ *-", text[text.rfind("\n", 0, found.start_mark.index) + 1 :])
        assert dash
        added = f"{dash[0]} {_spell(item)}\n"
    return _write(path, (text[:start] + added + text[end:]).replace("\n", newline).encode())


def _spell(value: object) -> str:
    """On one line."""
    return yaml.safe_dump([value], default_flow_style=True, width=10**9).strip()[1:-1]
