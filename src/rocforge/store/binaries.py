"""What binaries need from the host, read from their symbol versions, and whether it has that."""

import mmap
import os
import platform
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerDefSection, GNUVerNeedSection

_LIBRARIES = {"GLIBC": "glibc", "GLIBCXX": "libstdc++", "CXXABI": "libstdc++"}
_CXX_LIBRARY = "libstdc++.so.6"  # which a prefix may bring along
_SYSTEM_FOLDERS = (f"/usr/lib/{platform.machine()}-linux-gnu", "/usr/lib64", "/usr/lib")


def needs(root: Path, names: Iterable[str]) -> dict[str, str]:
    """The machine, and the newest version that is asked of each of the host's libraries."""
    asked = [
        need.name
        for elf in opened(root, names)
        for section in elf.iter_sections("SHT_GNU_verneed")
        if isinstance(section, GNUVerNeedSection)
        for library, needs in section.iter_versions()
        if library.name != _CXX_LIBRARY or not _has_own_cxx_library(root, elf)
        for need in needs
    ]
    return {"machine": platform.machine(), **_newest(asked)}


def unmet(needs: Mapping[str, str]) -> str:
    """Why such binaries cannot run on this host, if they cannot."""
    if (machine := needs.get("machine", platform.machine())) != platform.machine():
        return f"it is for {machine}, and this host is {platform.machine()}"
    offered = _of_host()
    for family, library in _LIBRARIES.items():
        if _numbers(needs.get(family, "")) > _numbers(offered.get(family, "")):
            has = f"{family}_{offered[family]}" if family in offered else "none"
            return f"it needs a {library} with {family}_{needs[family]}, and this host has {has}"
    return ""


def search(file: Path, pattern: bytes) -> str:
    """The first match in a file of any size, or its group if it has one."""
    if not file.stat().st_size:
        return ""
    with file.open("rb") as handle, mmap.mmap(handle.fileno(), 0, prot=mmap.PROT_READ) as data:
        found = re.search(pattern, data)
        return found[found.lastindex or 0].decode() if found else ""


def opened(root: Path, names: Iterable[str]) -> Iterator[ELFFile]:
    for path in (root / name for name in names):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    try:
                        elf = ELFFile(file)
                    except ELFError:
                        continue
                    yield elf


def _has_own_cxx_library(root: Path, elf: ELFFile) -> bool:
    """That of the prefix, or of a compiler that lies in it with a `bin` and `lib` of its own."""
    prefixes = (root, Path(elf.stream.name).parent.parent)
    return any((prefix / "lib" / _CXX_LIBRARY).exists() for prefix in prefixes)


def _of_host() -> dict[str, str]:
    folders = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), *_SYSTEM_FOLDERS]
    candidates = (Path(folder, _CXX_LIBRARY) for folder in folders if folder)
    found = [path.resolve() for path in candidates if path.is_file()][:1]
    defined = [
        next(names).name
        for elf in opened(Path("/"), map(str, found))
        for section in elf.iter_sections("SHT_GNU_verdef")
        if isinstance(section, GNUVerDefSection)
        for _version, names in section.iter_versions()
    ]
    library, version = platform.libc_ver()
    return _newest([*defined, f"{library.upper()}_{version}"])


def _newest(versions: Iterable[str]) -> dict[str, str]:
    parts = (re.fullmatch(r"([A-Z]+)_([\d.]+)", version) for version in versions)
    known = [(part[1], part[2]) for part in parts if part and part[1] in _LIBRARIES]
    return dict(sorted(known, key=lambda pair: (pair[0], _numbers(pair[1]))))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]
