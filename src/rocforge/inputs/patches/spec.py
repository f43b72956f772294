"""What a patch.yaml may hold."""

from pathlib import Path, PurePosixPath

from msgspec import Struct

from rocforge.core import documents

FORMAT = 1
FILE = "patch.yaml"


class VariantSpec(Struct):
    """What to do with a tree that meets the conditions, each of which is `file: text`."""

    has: dict[str, str] = {}
    lacks: dict[str, str] = {}
    patch: str = ""
    upstream: str = ""  # this and the next give a reason
    not_applicable: str = ""
    probes: list[str] | None = None  # of those in probes/; by default all

    def __post_init__(self) -> None:
        if sum(map(bool, (self.patch, self.upstream, self.not_applicable))) != 1:
            raise ValueError("a variant has exactly one of patch, upstream and not_applicable")
        for name in (*self.has, *self.lacks, self.patch, *(self.probes or ())):
            if leaves_its_folder(name):
                raise ValueError(f"{name} must be a relative path, without ..")

    def fits(self, tree: Path) -> bool:
        def holds(name: str, text: str) -> bool:
            return (tree / name).is_file() and text.encode() in (tree / name).read_bytes()

        return all(holds(*c) for c in self.has.items()) and not any(
            holds(*c) for c in self.lacks.items()
        )


class PatchSpec(Struct):
    purpose: str
    variants: list[VariantSpec]
    schema: int = FORMAT
    upstream: str = ""
    tests: list[str] = []  # below mlir/test; `check-llvm` runs them too

    def __post_init__(self) -> None:
        documents.check_format(self.schema, FORMAT)


def leaves_its_folder(name: str) -> bool:
    return name.startswith("/") or ".." in PurePosixPath(name).parts
