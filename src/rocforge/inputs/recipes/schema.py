"""What a recipe file may hold."""

import functools
import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from rocforge.core.documents import check_format
from rocforge.core.redaction import redact

FORMAT = 1
_DEBIAN_NAME = r"[a-z0-9][a-z0-9+.-]+"

CMakeValue = Annotated[str, Meta(extra={"joined_by": ";"})]  # may be written as a list


class SourceSpec(Struct, omit_defaults=True, dict=True):
    """One place that has the source."""

    apt: str = ""
    url: str = ""
    git: str = ""
    path: str = ""
    sha256: str = ""
    ref: str = ""

    def __post_init__(self) -> None:
        self.sha256 = self.sha256.lower()
        if sum(map(bool, (self.apt, self.url, self.git, self.path))) != 1:
            raise ValueError("a source has exactly one of apt, url, git and path")
        if self.apt or self.url:
            _require(r"[0-9a-f]{64}", self.sha256, "a sha256 of 64 hexadecimal digits")
        elif self.sha256:
            raise ValueError("sha256 goes with apt or url")
        if self.apt:
            _require(_DEBIAN_NAME, self.apt, "the name of a Debian source package")
        if self.url:
            _require(r"https?://\S+", self.url, "an http or https address")
        if bool(self.git) != bool(self.ref):
            raise ValueError("git and ref go together")

    @functools.cached_property
    def locks(self) -> list[Path]:
        """Its recipe's lock files, which may say where Debian keeps it. This is not a key."""
        return []

    def __str__(self) -> str:
        if self.git:
            return f"{redact(self.git)} at {self.ref}"
        return f"Debian's {self.apt}" if self.apt else redact(self.url) or self.path


class BaseSpec(Struct, omit_defaults=True):
    """Prebuilt binaries of the same source: Debian's, another recipe's, or anybody's prefix."""

    apt: str = ""
    recipe: str = ""
    path: str = ""  # an install prefix
    url: str = ""  # an archive of one
    sha256: str = ""

    def __post_init__(self) -> None:
        self.sha256 = self.sha256.lower()
        if sum(map(bool, (self.apt, self.recipe, self.path, self.url))) != 1:
            raise ValueError("a base has exactly one of apt, recipe, path and url")
        if self.apt:
            _require(r"llvm-toolchain-\d+", self.apt, "a name such as llvm-toolchain-22")
        if self.url:
            _require(r"https?://\S+", self.url, "an http or https address")
            _require(r"[0-9a-f]{64}", self.sha256, "a sha256 of 64 hexadecimal digits")
        elif self.sha256:
            raise ValueError("sha256 goes with url")

    @property
    def is_prefix(self) -> bool:
        """Whether somebody else built it, so that only its own files say what it is."""
        return bool(self.path or self.url)


class PatchEntry(Struct, frozen=True, omit_defaults=True):
    """Patches whose paths do not start at the root of llvm-project, or not with a/ and b/."""

    file: str  # or a glob, a folder or a series
    directory: str | None = None
    strip: Annotated[int, Meta(ge=0, le=99)] | None = None

    def __post_init__(self) -> None:
        _require(r".+", self.file, "the path of a patch")
        wanted = "a folder of the source, such as llvm"
        _require(r"(?!/|(.*/)?\.\.(/|$))[\w./+-]*", self.directory or "", wanted)


class RocmSpec(Struct):
    runner: bool = True
    platform: str = "amd"
    chip: str = "gfx1250"

    def __post_init__(self) -> None:
        _require(r"gfx[0-9a-z-]+", self.chip, "a chip such as gfx1250")


class RecipeSpec(Struct):
    """Every key has a default, as a file may leave any of them to the recipe that it extends."""

    schema: int = FORMAT
    extends: str | None = None
    llvm: str = ""  # if left out, `Recipe.of_release` fills it in
    source: list[SourceSpec] = []
    base: BaseSpec | None = None
    projects: list[str] = field(default_factory=lambda: ["mlir", "lld"])
    targets: list[str] = field(default_factory=lambda: ["host", "AMDGPU"])
    rocm: RocmSpec = field(default_factory=RocmSpec)
    patches: list[str | PatchEntry] = []
    errata: bool = True
    debug: list[str] = []
    python: bool = False
    assertions: bool = False
    build_type: Literal["Release", "RelWithDebInfo", "Debug", "MinSizeRel"] = "Release"
    libraries: Literal["shared", "static"] = "shared"
    compiler: str = "bundled"  # or a C++ compiler of the host
    unity: bool = True
    cmake: dict[str, CMakeValue] = {}

    def __post_init__(self) -> None:
        check_format(self.schema, FORMAT)
        if self.llvm:
            _require(r"\d+(\.\d+){0,2}\S*", self.llvm, "an llvm version such as 22.1.8")

    @property
    def major(self) -> str:
        return re.split(r"\D", self.llvm)[0]


class PinSpec(Struct):
    """The file in which a project keeps its commit. `key` leads to it in a JSON file."""

    file: str
    key: str = ""


class WrittenSource(SourceSpec):
    ref: str | PinSpec = ""  # type: ignore[assignment]


class WrittenRecipe(RecipeSpec):
    """A recipe as its file has it: before the pin files are read."""

    source: list[WrittenSource] = []  # type: ignore[assignment]


def _require(pattern: str, value: str, wanted: str) -> None:
    if not re.fullmatch(pattern, value):
        raise ValueError(f"expected {wanted}, but got {value!r}")
