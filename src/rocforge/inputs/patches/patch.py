"""Finds a recipe's patches: folders with a patch.yaml, plain patch files, or work trees."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.core import documents
from rocforge.core.errors import UsageError, suggest
from rocforge.inputs.patches import diffs, spec, worktree
from rocforge.inputs.patches.spec import PatchSpec, VariantSpec
from rocforge.inputs.recipes.recipe import Recipe


@dataclass(frozen=True)
class Variant:
    spec: VariantSpec
    diff: bytes = b""  # empty where the variant is a verdict


@dataclass(frozen=True)
class Patch:
    name: str
    path: Path
    variants: tuple[Variant, ...]
    purpose: str = ""
    probes: Path | None = None
    tests: tuple[str, ...] = ()

    @property
    def sha256(self) -> str:
        """Covers every variant, as only the source can tell which one is used."""
        if self.path.is_file():
            return hashlib.sha256(self.variants[0].diff).hexdigest()
        return hashlib.sha256(msgspec.json.encode(self.variants)).hexdigest()


def load(recipe: Recipe) -> list[Patch]:
    paths = [_find(reference, recipe) for reference in recipe.spec.patches]
    for path in paths:
        if paths.count(path) > 1:
            raise UsageError(f"{recipe.path} lists the patch {path.name} twice", "keep one")
    return [read(path) for path in paths]


def read(path: Path) -> Patch:
    if worktree.is_one(path):
        return _from_work_tree(worktree.WorkTree(path))
    if path.is_dir():
        return _from_folder(path)
    return Patch(path.stem, path, (Variant(VariantSpec(patch=path.name), diffs.read(path)),))


def _find(reference: str, recipe: Recipe) -> Path:
    if Path(reference).is_absolute():
        return Path(reference)
    if reference not in (known := recipe.project.patch_folders()):
        raise UsageError(f"{recipe.path}: there is no patch {reference}", suggest(reference, known))
    return known[reference]


def _from_folder(folder: Path) -> Patch:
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
            Variant(v, diffs.read(folder / v.patch) if v.patch else b"") for v in described.variants
        ),
        purpose=described.purpose,
        probes=probes if probes.is_dir() else None,
        tests=tuple(described.tests),
    )


def _from_work_tree(tree: worktree.WorkTree) -> Patch:
    """The patch as it stands there. Its probes are left out, as they describe the saved one."""
    record = tree.record()
    diff = tree.diff(record.base, tree.snapshot())
    how = VariantSpec(patch="edits") if diff else VariantSpec(not_applicable="it is empty so far")
    return Patch(record.name, tree.root, (Variant(how, diff),), tests=tuple(record.tests))
