"""Makes the toolkit folder: the linker and the device libraries, where MLIR looks for them."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core import hip, process
from rocforge.core.steps import Step
from rocforge.inputs.recipes.lock import Package
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.layers import rocm_packages

BITCODE = "amdgcn/bitcode"
LINKER = "llvm/bin/ld.lld"

_LICENCES = "share/doc"
_ALWAYS_NEEDED = ("ockl.bc", "ocml.bc")


@dataclass(frozen=True)
class DeviceLibraries:
    files: Sequence[Path] = ()
    package: Package | None = None  # unless they are the user's


def make(forge: Forge, toolchain: Toolchain, users: Sequence[Path]) -> DeviceLibraries:
    """Returns the device libraries that it took."""
    chosen = _choose(forge, toolchain, users)
    if toolchain.toolkit.exists():  # of a base that was once a toolchain
        trees.discard(toolchain.toolkit)
    trees.vacate(toolchain.toolkit / hip.TOOLKIT_MARK).touch()
    trees.vacate(toolchain.toolkit / LINKER).symlink_to("../../../bin/ld.lld")
    for library in chosen.files:
        shutil.copyfile(library, trees.vacate(toolchain.toolkit / BITCODE / library.name))
    for licence in _licences(chosen.files[0]) if chosen.files else ():
        folder = toolchain.toolkit / _LICENCES / licence.parent.name
        shutil.copyfile(licence, trees.vacate(folder / licence.name))
    return chosen


def debians_libraries(forge: Forge, major: int) -> Path:
    """The folder of bitcode that Debian has built with this release of LLVM."""
    root = rocm_packages.unpacked(
        forge, "device libraries", [rocm_packages.device_libraries()[major]]
    )
    return root / f"lib/llvm-{major}/lib/clang/{major}" / BITCODE


def _choose(forge: Forge, toolchain: Toolchain, users: Sequence[Path]) -> DeviceLibraries:
    """The first set that this LLVM can read. Sets are never mixed: their files call each other."""
    if users:
        with forge.step("Read your device libraries") as step:
            needed = {*users, *(users[0].with_name(name) for name in _ALWAYS_NEEDED)}
            unreadable = _unreadable(forge, step, toolchain, sorted(needed))
        if not unreadable:
            return DeviceLibraries(users)
        forge.reporter.warn(
            f"this LLVM cannot read {unreadable[0]}, so the toolkit has none of the device "
            "libraries of that ROCm, and Debian's in their place"
        )
    own_major = int(toolchain.llvm_config()["LLVM_VERSION_MAJOR"])
    for major, package in rocm_packages.device_libraries().items():
        if major > own_major:
            continue
        folder = debians_libraries(forge, major)
        # A commit from before a release may not read that release's bitcode.
        with forge.step("Read Debian's device libraries") as step:
            if not _unreadable(forge, step, toolchain, [folder / n for n in _ALWAYS_NEEDED]):
                return DeviceLibraries(sorted(folder.glob("*.bc")), package)
    forge.reporter.warn(
        f"LLVM {own_major} can read none of the device libraries at hand, so kernels that call "
        "them will not compile. Set ROCM_PATH to a ROCm of that LLVM's time"
    )
    return DeviceLibraries()


def _unreadable(
    forge: Forge, step: Step, toolchain: Toolchain, files: Sequence[Path]
) -> list[Path]:
    def fails(file: Path) -> bool:
        reading: process.Argv = [toolchain.tool("opt"), "--disable-output", file]
        return step.run(reading, check=False).exit_code != 0

    if not toolchain.tool("opt").exists():  # a prefix may lack it, and is then warned of
        return []
    failures = process.in_parallel(fails, files, forge.settings.jobs)
    return [file for file, failed in zip(files, failures, strict=True) if failed]


def _licences(library: Path) -> list[Path]:
    """The licence files that were installed with it, in the nearest prefix that has any."""
    for root in library.resolve().parents:
        folders = sorted((root / _LICENCES).glob("[Rr][Oo][Cc]m-[Dd]evice-[Ll]ibs*"))
        files = (file for folder in folders for file in sorted(folder.iterdir()))
        if found := [file for file in files if file.name.startswith(("copyright", "LICENSE"))]:
            return found
    return []
