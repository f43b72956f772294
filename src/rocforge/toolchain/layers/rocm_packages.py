"""The parts of ROCm that Debian supplies where the host's own are absent or unfit.

rocm.lock pins them for every recipe and host. They may come from any suite, as none is ever run:
HIP is only linked against, and the device libraries are bitcode.
"""

import functools
from collections.abc import Sequence
from pathlib import Path

from rocforge.bases.debian import base
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.lock import Package
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

_DEVICE_LIBRARIES = "rocm-device-libs-"


def hip() -> list[Package]:
    return [package for package in _locked() if package.name.startswith("libamdhip64")]


def device_libraries() -> dict[int, Package]:
    """By the major version of the LLVM that wrote their bitcode, newest first."""
    found = {
        int(package.name.removeprefix(_DEVICE_LIBRARIES)): package
        for package in _locked()
        if package.name.startswith(_DEVICE_LIBRARIES)
    }
    return dict(sorted(found.items(), reverse=True))


def unpacked(forge: Forge, what: str, packages: Sequence[Package]) -> Path:
    """The `usr` folder of these packages, in the store."""

    def make(root: Path) -> None:
        base.unpack(forge, f"Unpack Debian's {what}", packages, root)
        trees.seal(root)

    return forge.store.ensure(Kind.HIP, key_of([p.sha256 for p in packages]), make) / "usr"


@functools.cache
def _locked() -> list[Package]:
    return lock.load_packages(Path(__file__).with_name("rocm.lock"))
