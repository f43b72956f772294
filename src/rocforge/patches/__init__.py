"""Finds a recipe's patches: folders with a patch.yaml, or plain patch files."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from rocforge import bundled, documents
from rocforge.errors import UsageError, suggest
from rocforge.recipes import Recipe

FORMAT = 1


class PatchSpec(Struct):
    """What a patch.yaml may hold."""

    purpose: str
    versions: dict[str, str]  # LLVM's major version -> the patch file for it
    schema: int = FORMAT
    upstream: str = ""
    tests: list[str] = []  # below mlir/test; `check-llvm` runs them too

    def __post_init__(self) -> None:
        documents.check_format(self.schema, FORMAT)


@dataclass(frozen=True)
class Patch:
    name: str
    diff: bytes | None  # None if it has no variant for this LLVM
    purpose: str = ""
    probes: Path | None = None
    tests: tuple[str, ...] = ()

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.diff or b"").hexdigest()


def load(recipe: Recipe) -> list[Patch]:
    paths = [_find(reference, recipe) for reference in recipe.spec.patches]
    for path in paths:
        if paths.count(path) > 1:
            raise UsageError(f"{recipe.path} lists the patch {path.name} twice", "keep one")
    return [
        _from_folder(path, recipe.spec.major) if path.is_dir() else Patch(path.stem, _read(path))
        for path in paths
    ]


def _find(reference: str, recipe: Recipe) -> Path:
    if Path(reference).is_absolute():
        return Path(reference)
    folders = reversed(bundled.search_path("patches"))
    known = {file.parent.name: file.parent for f in folders for file in f.glob("*/patch.yaml")}
    if reference not in known:
        raise UsageError(f"{recipe.path}: there is no patch {reference}", suggest(reference, known))
    return known[reference]


def _from_folder(folder: Path, major: str) -> Patch:
    spec = documents.load(folder / "patch.yaml", PatchSpec)
    variant = spec.versions.get(major)
    probes = folder / "probes"
    return Patch(
        name=folder.name,
        diff=_read(folder / variant) if variant else None,
        purpose=spec.purpose,
        probes=probes if probes.is_dir() else None,
        tests=tuple(spec.tests),
    )


def _read(path: Path) -> bytes:
    """The diff, without what an editor or a checkout on Windows did to it."""
    try:
        diff = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise UsageError(
            f"cannot read the patch {path}: {error.strerror}",
            "a relative path starts at the file that holds it",
        ) from None
    if diff.count(b"\r\n") == diff.count(b"\n"):
        diff = diff.replace(b"\r\n", b"\n")
    return diff if diff.endswith(b"\n") else diff + b"\n"
