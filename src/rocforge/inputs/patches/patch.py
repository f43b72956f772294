"""Finds a recipe's patches: folders with a patch.yaml, plain patch files, or work trees."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.core import documents
from rocforge.core.errors import UsageError
from rocforge.inputs.patches import diffs, listing, spec, worktree
from rocforge.inputs.patches.levels import USUAL, Level
from rocforge.inputs.patches.spec import PatchSpec, VariantSpec
from rocforge.inputs.recipes.recipe import Recipe


@dataclass(frozen=True)
class Variant:
    spec: VariantSpec
    diff: bytes = b""  # with paths from the root. Empty where the variant is a verdict


@dataclass(frozen=True)
class Patch:
    name: str
    path: Path
    variants: tuple[Variant, ...]
    purpose: str = ""
    probes: Path | None = None
    tests: tuple[str, ...] = ()
    level: Level = USUAL  # at which its files are written

    @property
    def sha256(self) -> str:
        """Covers every variant, as only the source can tell which one is used."""
        content = (
            self.variants[0].diff if self.path.is_file() else msgspec.json.encode(self.variants)
        )
        # A level that is stated settles what is otherwise ambiguous.
        return hashlib.sha256(content + b"stated" * self.level.is_stated).hexdigest()

    @property
    def is_empty(self) -> bool:
        """Whether it is a file that is empty on purpose."""
        return self.path.is_file() and not self.variants[0].diff

    def as_written(self, variant: Variant) -> bytes:
        """The text of a variant, with its paths at the patch's own level."""
        if self.level.is_usual or not variant.diff:
            return variant.diff
        return diffs.read(self.path if self.path.is_file() else self.path / variant.spec.patch)


def load(recipe: Recipe) -> list[Patch]:
    return [read(each.path, each.level) for each in listing.of(recipe)]


def read(path: Path, level: Level = USUAL) -> Patch:
    if worktree.is_one(path):
        return _from_work_tree(worktree.WorkTree(path))
    if path.is_dir():
        return _from_folder(path, level)
    text = diffs.read(path)
    if diffs.is_empty_on_purpose(text):
        variant = Variant(VariantSpec(not_applicable="it is empty"))
    else:
        variant = Variant(VariantSpec(patch=path.name), level.to_root(text, path.stem))
    return Patch(path.stem, path, (variant,), level=level)


def _from_folder(folder: Path, level: Level) -> Patch:
    described = documents.load(folder / spec.FILE, PatchSpec)
    probes = folder / "probes"
    for name in (name for variant in described.variants for name in variant.probes or ()):
        if not (probes / name).exists():
            raise UsageError(
                f"{folder / spec.FILE} names the probe {name}, which is not in {probes}"
            )
    return Patch(
        name=folder.name,
        path=folder,
        variants=tuple(
            Variant(v, level.to_root(diffs.read(folder / v.patch), folder.name) if v.patch else b"")
            for v in described.variants
        ),
        purpose=described.purpose,
        probes=probes if probes.is_dir() else None,
        tests=tuple(described.tests),
        level=level,
    )


def _from_work_tree(tree: worktree.WorkTree) -> Patch:
    """The patch as it stands there. Its probes are left out, as they describe the saved one."""
    record = tree.record()
    diff = tree.diff(record.base, tree.snapshot())
    how = VariantSpec(patch="edits") if diff else VariantSpec(not_applicable="it is empty so far")
    return Patch(record.name, tree.root, (Variant(how, diff),), tests=tuple(record.tests))
