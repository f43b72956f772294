"""What an overlay needs to know about a prebuilt LLVM, wherever that comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, host
from rocforge.core.errors import UsageError
from rocforge.inputs.patches.patch import Patch
from rocforge.inputs.recipes.lock import Package
from rocforge.store.forge import Forge
from rocforge.store.kinds import Entry

_SOURCE_BUILD_CPU_SECONDS = 7_200  # see docs/performance.md


@dataclass(frozen=True)
class Facts:
    """How a base was built."""

    # The CMake options under which the source gives its objects, with its ABI and linkage.
    options: cmake.Options
    # The patches that it has on top of the recipe's source.
    patches: Sequence[Patch] = ()
    # Where its builder departed from LLVM's CMake: a shared library, and more archives in it.
    extra_archives: Mapping[str, Sequence[str]] | None = None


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


def cannot_overlay(reason: str) -> UsageError:
    """The refusal of what an overlay cannot honour: a wrong compiler is worse than none."""
    minutes = _SOURCE_BUILD_CPU_SECONDS / 60 / host.cores()
    return UsageError(
        f"cannot build an overlay: {reason}",
        f"build from source, in an estimated {minutes:.0f} minutes on {host.cores()} cores: "
        "pass --from-source to build-llvm, or put `base: null` in the recipe",
    )
