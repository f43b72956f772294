"""Finds the user's HIP and device libraries, in any of the layouts that ROCm comes in."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rocforge.core.settings import Settings

TOOLKIT_MARK = ".rocforge-toolkit"
VIEW_ORIGIN = ".rocforge-view-of"  # in a view of the user's ROCm, a link to that ROCm

_USUAL_ROOTS = (Path("/opt/rocm"), Path("/usr"))
_LIBRARY_FOLDERS = ("lib", "lib64", "lib/x86_64-linux-gnu")
_BITCODE_FOLDERS = (
    "amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",  # Debian and Ubuntu
)


@dataclass(frozen=True)
class Hip:
    include: Path
    library: Path


def users_rocm_path(settings: Settings) -> Path | None:
    """ROCM_PATH as the user set it, before `rocforge env` put a toolkit or a view there."""
    path = settings.rocm_path
    if not path:
        return None
    if (path / VIEW_ORIGIN).is_symlink():
        return (path / VIEW_ORIGIN).readlink()
    is_ours = (path / TOOLKIT_MARK).exists() or path.is_relative_to(settings.home)
    return None if is_ours else path


def find(settings: Settings) -> Hip | None:
    return next(filter(None, map(under, _roots(settings))), None)


def has_library(settings: Settings) -> bool:
    """Whether there is a real libamdhip64 that a program might find."""
    return any(map(_library, {*_roots(settings), *_USUAL_ROOTS}))


def runtime_libraries(settings: Settings) -> list[str]:
    """What to try to load, in order. A library that the user has named is never passed over."""
    chosen = users_rocm_path(settings)
    if chosen and (library := _library(chosen)):
        return [str(library)]
    usual = filter(None, map(_library, _USUAL_ROOTS))
    return [*(f"libamdhip64.so{version}" for version in ("", ".7", ".6", ".5")), *map(str, usual)]


def under(root: Path) -> Hip | None:
    library = _library(root)
    if library and (root / "include/hip/hip_runtime.h").is_file():
        return Hip(root / "include", library)
    return None


def device_libraries(settings: Settings, chip: str) -> list[Path]:
    """The bitcode files of a ROCm that knows this chip, if there is one."""
    version_file = f"oclc_isa_version_{chip.removeprefix('gfx')}.bc"
    for root in _roots(settings):
        for pattern in _BITCODE_FOLDERS:
            for found in sorted(root.glob(f"{pattern}/{version_file}")):
                return sorted(found.parent.glob("*.bc"))
    return []


def _library(root: Path) -> Path | None:
    found = (path for f in _LIBRARY_FOLDERS for path in sorted((root / f).glob("libamdhip64.so*")))
    return next((path for path in found if path.is_file()), None)


def _roots(settings: Settings) -> Iterator[Path]:
    chosen = users_rocm_path(settings)
    yield from [chosen] if chosen else _USUAL_ROOTS
