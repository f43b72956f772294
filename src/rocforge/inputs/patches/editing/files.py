"""Writes patches and recipes: the user's in place, and bundled ones as the user's own copies."""

import io
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.resolver import VersionedResolver

from rocforge.core import bundled
from rocforge.core.errors import UsageError
from rocforge.core.text import decode, encode
from rocforge.inputs.patches import diffs, spec
from rocforge.inputs.patches.stack import StackedPatch
from rocforge.inputs.recipes.recipe import PATCH_SUFFIXES, Recipe, is_path
from rocforge.store import trees


def start_patch(recipe: Recipe, name: str, text: bytes) -> list[Path]:
    """Writes a new patch folder in the project."""
    return _start_folder(recipe.project.root / "patches" / name, _variant_name(recipe), text)


def rewrite_patches(recipe: Recipe, texts: Sequence[tuple[StackedPatch, bytes]]) -> list[Path]:
    """Writes each at its own level, or none if one has left its `directory`."""
    ready = [(old, _as_before(old, text)) for old, text in texts]
    return [path for old, text in ready for path in _rewrite(recipe, old, text)]


def _as_before(old: StackedPatch, text: bytes) -> bytes:
    patch = old.patch
    note = diffs.read(patch.path).strip() if patch.is_empty else b""
    text = patch.level.from_root(text, patch.name, like=patch.as_written(old.variant))
    return b"%s\n\n%s" % (note, text) if note and not note.startswith(b"From ") else text


def _variant_name(recipe: Recipe) -> str:
    return f"llvm-{recipe.spec.major}.patch"


def _rewrite(recipe: Recipe, old: StackedPatch, text: bytes) -> list[Path]:
    file, name, path = _variant_name(recipe), old.patch.name, old.patch.path
    if path.is_file():
        return [_write(path, text)]
    if _is_bundled(path, recipe):
        path = _require_free(recipe.project.root / "patches" / name)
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
    if _is_bundled(path, recipe):
        path = _require_free(recipe.project.root / "recipes" / path.name)
        _write(path, f"extends: {recipe.name}\n".encode())
    listed = msgspec.to_builtins(recipe.spec.patches)
    return _append(path, "patches", [_from_folder(path.parent, each) for each in listed], name)


def _from_folder(folder: Path, entry: Any) -> object:
    """An entry of `patches` with a relative path, so that it holds in another checkout."""
    if isinstance(entry, dict):
        return entry | {"file": _from_folder(folder, entry["file"])}
    if not Path(entry).is_absolute():
        return entry
    path = os.path.relpath(entry, folder)
    return path if is_path(path, PATCH_SUFFIXES) else f"./{path}"


def _is_bundled(path: Path, recipe: Recipe) -> bool:
    """In a checkout, rocforge's files are the user's too."""
    is_ours = path.parent in (bundled.ROOT / "patches", bundled.ROOT / "recipes")
    return is_ours and recipe.project.root != bundled.CHECKOUT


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


def _append(path: Path, key: str, listed: list[object], item: object) -> Path:
    """Adds to a list in a YAML file, whose comments and layout stay.

    `listed` is what it holds so far, for a file that inherits it or does not write it as a list.
    """
    original = decode(path.read_bytes())
    editor = _editor_for(original)
    document = editor.load(original.replace("\r\n", "\n"))
    if isinstance(document.get(key), list) and document[key]:
        document[key].append(item)
    else:
        document[key] = CommentedSeq([*listed, item])
        document[key].fa.set_flow_style()
    edited = io.StringIO()
    editor.dump(document, edited)
    newline = "\r\n" if "\r\n" in original else "\n"
    return _write(path, encode(edited.getvalue().replace("\n", newline)))


def _editor_for(original: str) -> YAML:
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 10**9
    # As in `documents`, no scalar is taken for a number: the commit 0123456 must stay as it is.
    editor.Resolver = _TextResolver
    dash = re.search(r"(?m)^( *)- ", original)
    offset = len(dash[1]) if dash else 2
    editor.indent(mapping=offset or 2, sequence=offset + 2, offset=offset)
    return editor


class _TextResolver(VersionedResolver):
    def add_version_implicit_resolver(
        self, version: Any, tag: Any, regexp: Any, first: Any
    ) -> None:
        if tag.endswith((":merge", ":null")):
            super().add_version_implicit_resolver(version, tag, regexp, first)
