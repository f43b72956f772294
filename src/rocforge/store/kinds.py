"""The kinds of things in the store, and the rules for each.

What is not described here is never removed, and so a user's own files are safe.
"""

import enum
import re
from typing import NamedTuple


class Kind(str, enum.Enum):
    """A folder of the store. docs/architecture.md says what each holds."""

    BASELINES = "baselines"
    BASES = "bases"
    BISECTIONS = "bisections"
    BUILDS = "builds"
    CCACHE = "ccache"
    CORES = "cores"
    DIALECTS = "dialects"
    DISTCC = "distcc"
    DOWNLOADS = "downloads"
    EDITS = "edits"
    ENGINES = "engines"
    GENERATED = "generated"
    GIT = "git"
    HIP = "hip"
    IMAGES = "images"  # only ever locked: the engine keeps the images
    INVENTORIES = "inventories"
    LESSONS = "lessons"
    LOCKS = "locks"
    LOGS = "logs"
    NANOBIND = "nanobind"
    OBJECTS = "objects"
    OVERLAYS = "overlays"
    PARTIAL = "partial"
    PATCHED = "patched"
    PREPARED = "prepared"
    READS = "reads"
    REJECTED = "rejected"
    ROCM_VIEWS = "rocm"
    SOURCES = "sources"
    STAGING = "staging"
    SUBSTITUTES = "substitutes"
    TOOLCHAINS = "toolchains"
    UNPACKED = "unpacked"
    WORK = "work"

    DIALECT_LINKS = "dialect"
    PACKAGE_LINKS = "packages"  # lead to unpacked packages outside the store
    PREFIX_LINKS = "prefix"
    PROJECT_LINKS = "project"

    def __str__(self) -> str:
        return self.value


class Entry(NamedTuple):
    """Names one thing in the store, which need not be there yet."""

    kind: Kind
    key: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.key}"


# What an overlay is made from. There are many, and most are small.
PARTS = (Kind.BASELINES, Kind.GENERATED, Kind.OBJECTS)
# Work in any folder and cost a build, and so are worth a place in a shared cache.
SHARED = (
    Kind.BASES,
    Kind.BUILDS,
    *PARTS,
    Kind.OVERLAYS,
    Kind.TOOLCHAINS,
    Kind.DIALECTS,
    Kind.CORES,
)
# Never changed once they are made, and so checked against an inventory.
SEALED = (*SHARED, Kind.HIP, Kind.PATCHED, Kind.SOURCES, Kind.UNPACKED)
# Hold links with stable names.
LINKS = (Kind.DIALECT_LINKS, Kind.PACKAGE_LINKS, Kind.PREFIX_LINKS, Kind.PROJECT_LINKS)
# Too small to be worth collecting, or in use with no lock to show it.
UNCOLLECTED = (
    *LINKS,
    Kind.DISTCC,
    Kind.CCACHE,
    Kind.INVENTORIES,
    Kind.LESSONS,
    Kind.READS,
    Kind.REJECTED,
    Kind.ROCM_VIEWS,
    Kind.SUBSTITUTES,
)
# What `clean` removes.
TRANSIENT = (Kind.LOGS, Kind.PARTIAL, Kind.STAGING, Kind.WORK)

DOOMED = ".doomed-"  # starts the name of an entry that is being removed
SCRATCH = "scratch-"

_KEY = "[0-9a-f]{20}"
_KIND_AND_KEY = "[a-z]+-[0-9a-f]{20,64}"
_OTHER_NAMES = {
    **dict.fromkeys((Kind.DOWNLOADS, Kind.PARTIAL), "[0-9a-f]{64}"),
    **dict.fromkeys((Kind.INVENTORIES, Kind.REJECTED), _KIND_AND_KEY),
    **dict.fromkeys(LINKS, ".*"),
    Kind.CCACHE: "default",
    Kind.DISTCC: "lock|state",
    Kind.LOGS: r"\d{8}-\d{6}-\d+",
    Kind.STAGING: rf"{_KIND_AND_KEY}|{SCRATCH}\w+",
}
# `edits` holds unsaved work, and removing a held lock would let a second holder in.
REMOVABLE = sorted(set(Kind) - {Kind.EDITS, Kind.IMAGES, Kind.LOCKS})


def is_ours(kind: Kind, name: str) -> bool:
    """Whether rocforge may remove an entry of this kind and name."""
    is_usual = name.startswith(DOOMED) or re.fullmatch(_OTHER_NAMES.get(kind, _KEY), name)
    return kind in REMOVABLE and bool(is_usual)


def lock_name(kind: Kind, name: str) -> str | None:
    """The lock under which an entry is written, if there is one."""
    if kind in (Kind.LOGS, *LINKS) or name.startswith((DOOMED, SCRATCH)):
        return None
    if kind in (Kind.STAGING, Kind.INVENTORIES, Kind.REJECTED):
        return name
    return f"{Kind.DOWNLOADS if kind == Kind.PARTIAL else kind}-{name}"
