"""What an overlay needs to know about a prebuilt LLVM, wherever that comes from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, host
from rocforge.core.errors import UsageError
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.recipes.lock import Package
from rocforge.store.forge import Forge
from rocforge.store.kinds import Entry

ROOT = "/@root"  # in an option or a command: the folder that holds src/, base/ and supplement/
REBUILDABLE = ("lld", "mlir", "polly")  # the projects that an overlay can keep up with LLVM

_SOURCE_BUILD_CPU_SECONDS = 7_200  # see docs/performance.md


# Files of the source by name: what each has become, or None if it is gone.
Changes = Mapping[str, Path | None]


@dataclass(frozen=True)
class Facts:
    """How a base was built, as far as that is known before anything is unpacked."""

    options: cmake.Options  # under which the source gives its objects, with its ABI and linkage
    folders: Sequence[str]  # of the source, that those options need
    frozen_folders: Sequence[str] = ()  # the source of its programs that no overlay can rebuild
    has_sysroot: bool = False  # its supplement has a C library, so an overlay reads no host's


@dataclass(frozen=True)
class Origin:
    """How a base's source differs from the recipe's, and what else went into it."""

    distributed: Changes = field(default_factory=dict)  # by its distribution: overlays keep them
    patched: Changes = field(default_factory=dict)  # by its own recipe: an overlay's replace them
    options: cmake.Options = field(default_factory=dict)  # those that depend on the source
    supplement: Path | None = None  # include/ and lib/ of what it was linked with, but lacks
    entries: Sequence[Entry] = ()  # in which these are stored
    compiler: Toolchain | None = None  # whose clang compiles an overlay, if not the base's own
    lacking_tools: Sequence[str] = ()  # that an overlay is to build
    has_outsiders: bool = False  # such as clang, which an overlay is to leave out
    # Nothing records how it was built. Its own config headers count, and its objects are checked.
    is_inferred: bool = False


class Base(Protocol):
    """A resolved base. Its key is known, but nothing need have been unpacked."""

    @property
    def entry(self) -> Entry: ...

    @property
    def packages(self) -> Sequence[Package]:
        """What it takes from Debian."""

    @property
    def facts(self) -> Facts: ...

    def materialise(self, forge: Forge) -> Toolchain:
        """Its prefix, from the store or the cache, or else made if that is quick."""

    def fetch(self, forge: Forge) -> None:
        """Downloads all that an overlay on it needs."""

    def origin(self, forge: Forge, patched: PatchedSource, pristine: Path) -> Origin:
        """`pristine` has the folders of `facts`, from the source of `patched`."""

    def adapt_exports(self, text: str) -> str:
        """Makes a CMake exports file that was written for the whole of LLVM fit this base."""


def minutes_from_source() -> float:
    return _SOURCE_BUILD_CPU_SECONDS / 60 / host.cores()


def require_rebuildable(projects: Collection[str]) -> None:
    if others := sorted(set(projects).difference(REBUILDABLE)):
        raise UsageError(
            f"cannot build an overlay: the recipe wants {others[0]}, which would lack the patches",
            "take it off `projects`, and the overlay leaves it out. Or build from source",
        )


def not_its_source(reason: str) -> UsageError:
    return UsageError(
        f"the source is not the one that the base was built from: {reason}",
        "name that very source, with its builder's own changes. Or leave out `source` and "
        "`patches` to use the base as it is, or build from source with `base: null`",
    )


def cannot_overlay(reason: str) -> UsageError:
    """The refusal of what an overlay cannot honour: a wrong compiler is worse than none."""
    return UsageError(
        f"cannot build an overlay: {reason}",
        f"build from source, in an estimated {minutes_from_source():.0f} minutes on "
        f"{host.cores()} cores: pass --from-source to build-llvm, or give the recipe `base: null`",
    )
