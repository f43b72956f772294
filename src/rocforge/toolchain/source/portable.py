"""The compiler whose results run on old hosts: conda-forge's clang, with an old C and C++ library.

It compiles against glibc 2.28 and the libstdc++ of GCC 8, as AlmaLinux 8 and manylinux_2_28 have
them. A newer libstdc++ that came with the result would lose to the host's in any process that has
loaded that one first, as Python with numpy has.
"""

import functools
import platform
from collections.abc import Mapping
from pathlib import Path

import msgspec
from packaging.version import Version

from rocforge.bases.prefix import PORTABLE_COMPILER
from rocforge.core.errors import UsageError
from rocforge.inputs.sources import conda
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind

NAME = "portable"  # as a recipe's `compiler`
NEEDS = {"GLIBC": "2.28", "GLIBCXX": "3.4.25", "CXXABI": "1.3.11"}  # at most, of what it makes

_LOGIC_VERSION = 1
_LOCK = Path(__file__).with_name("portable.lock")
_TRIPLE = "x86_64-conda-linux-gnu"
_LINKS = {
    **dict.fromkeys(("clang", "clang++"), "clang-22"),
    **dict.fromkeys(("llvm-ar", "llvm-ranlib"), "llvm-ar-22"),
    "ld.lld": "lld",
}
_CONFIG = f"""\
--sysroot=<CFGDIR>/../{_TRIPLE}/sysroot
--gcc-install-dir=<CFGDIR>/../lib/gcc/{_TRIPLE}/8.5.0
-fuse-ld=lld
"""
# Python's and HIP's headers are the host's. LLVM itself is built without, lest it find a newer API.
_FOR_PROJECTS = "-idirafter /usr/include\n"


class Part(conda.Package, frozen=True):
    take: tuple[str, ...] = ()  # patterns of the files that are needed
    into: str = ""  # the folder that they go below


@functools.cache
def parts() -> list[Part]:
    return msgspec.json.decode(_LOCK.read_bytes(), type=list[Part])


def entry() -> Entry:
    return Entry(Kind.BASES, key_of(_LOGIC_VERSION, msgspec.to_builtins(parts())))


def identity() -> str:
    if platform.machine() != "x86_64":
        raise UsageError(f"compiler: {NAME} is for x86_64 only", "name a compiler of the host")
    return f"clang 22 for glibc {NEEDS['GLIBC']}, {entry().key}"


def materialise(forge: Forge) -> Path:
    """The stored folder whose `bin` has the compiler."""

    def make(root: Path) -> None:
        archives = conda.fetch(forge, parts())
        with forge.step("Unpack the portable compiler"):
            for part, archive in zip(parts(), archives, strict=True):
                with conda.unpacked(forge, part, archive) as files:
                    _take(part, files, root)
        for name, program in _LINKS.items():
            (root / "bin" / name).symlink_to(program)
        _configure(root, _CONFIG)
        trees.seal(root)

    return forge.store.ensure(*entry(), make)


def ship(forge: Forge, prefix: Path) -> None:
    """Copies it into a toolchain, so that projects run on the same hosts as their LLVM."""
    trees.clone(materialise(forge), prefix / PORTABLE_COMPILER)
    _configure(prefix / PORTABLE_COMPILER, _CONFIG + _FOR_PROJECTS)


def excess(needs: Mapping[str, str]) -> list[str]:
    """Those of a toolchain's needs that an old host does not meet."""
    asked = {family: needs[family] for family in NEEDS if family in needs}
    return [f"{name}_{v}" for name, v in asked.items() if Version(v) > Version(NEEDS[name])]


def _take(part: Part, files: Path, root: Path) -> None:
    found = {path for pattern in part.take for path in files.glob(pattern)}
    for file in [path for path in found if path.is_symlink() or path.is_file()]:
        file.rename(trees.vacate(root / part.into / file.relative_to(files)))
    for licences in filter(Path.is_dir, [files / "info/licenses", files / "share/licenses"]):
        trees.clone(licences, root / "share/licenses" / part.name)


def _configure(root: Path, text: str) -> None:
    for driver in ("clang", "clang++"):
        trees.vacate(root / "bin" / f"{driver}.cfg").write_text(text)
