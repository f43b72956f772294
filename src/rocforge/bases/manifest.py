"""manifest.json: what went into a prefix. Each stage of a build adds its own section."""

from typing import Any

from msgspec import Struct

from rocforge.inputs.patches.judging import PatchState
from rocforge.inputs.recipes.lock import Package

FORMAT = 1
FILE = "manifest.json"


class DebianSection(Struct):
    key: str = ""
    packages: list[Package] = []


class PrefixSection(Struct):
    """What a prefix that somebody else built says of itself."""

    identity: str  # its archive's sha256, or a digest of its folder
    commit: str
    assertions: bool
    rtti: bool
    abi_checks: bool
    linkage: str
    targets: list[str]
    projects: list[str]
    built_by: str  # the compiler
    cxx_library: str
    libraries: list[str] = []  # the sonames of those that its archives need
    host_compiler: tuple[str, str] | None = None  # for projects, unless that is the bundled one


class SourceBuildSection(Struct):
    compiler: str
    host_compiler: tuple[str, str] | None = None  # for C and C++, unless the bundled one built it
    shipped_packages: list[Package] = []
    options: dict[str, str] = {}


class SourceSection(Struct):
    identity: str


class PatchRecord(PatchState):
    sha256: str = ""


class OverlaySection(Struct):
    recompiled: list[str]
    replaced: list[str]
    removed: list[str]
    debugged: list[str] = []
    left_out: list[str] = []  # what the base has that no overlay can rebuild
    hidden_from_clang: str | None = None  # a changed header, for which clang was set apart
    made_of: dict[str, str] = {}  # a key for each file in `replaced`
    parts: list[str] = []  # the stored results that it was made from, as KIND/KEY


class Erratum(PatchState):
    """`remains` are the probes that still fail."""

    remains: tuple[str, ...] = ()


class UsersHip(Struct):
    sha256: str
    library: str = ""
    headers: str = ""


class RocmSection(Struct):
    hip_platform: str = "amd"
    chip: str = ""
    # The user's HIP, or "NAME VERSION SHA256" for each of Debian's packages. None with no runner.
    hip: UsersHip | list[str] | None = None
    device_libraries: dict[str, str] = {}
    device_libraries_package: Package | None = None  # unless they are the user's


class PythonSection(Struct):
    abi: str
    nanobind: str
    nanobind_sha256: str


class Manifest(Struct, omit_defaults=True):
    schema: int
    llvm: str = ""
    base: DebianSection | None = None
    prefix: PrefixSection | None = None
    from_source: SourceBuildSection | None = None
    overlay: OverlaySection | None = None
    source: SourceSection | None = None
    patches: list[PatchRecord] | None = None
    errata: list[Erratum] | None = None
    python: PythonSection | None = None
    rocm: RocmSection | None = None
    key: str = ""
    inputs: dict[str, Any] | None = None  # what the key is made of, by name
    probes: list[str] | None = None  # those that passed
    needs: dict[str, str] | None = None  # of the host, if it was built from source: GLIBC and so on
