"""A prefix that is a folder of the user's: it is only ever read, and can change at any moment."""

import contextlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs.sources import folder
from rocforge.store import trees
from rocforge.store.keys import describe, key_of
from rocforge.store.kinds import Kind
from rocforge.store.store import Store

CONFIG = "lib/cmake/llvm/LLVMConfig.cmake"

_CONDA_PACKAGE_OF_LLVM = re.compile(r"(lib)?(llvm|mlir|lld|clang)(?!lite|b)")
_SHARED_LIBRARY = re.compile(r"lib/[^/]+\.so\.[^/]+")
# A file that changed this recently may change again within the same tick of the clock.
_UNSETTLED_NANOSECONDS = 2_000_000_000

Stamp = tuple[int, int, int, int]


@dataclass(frozen=True)
class Survey:
    """The files of a folder, as they were at one moment."""

    identity: str
    files: dict[str, tuple[Path, Stamp]]

    def copy_to(self, target: Path) -> None:
        """Never a hard link: through one, either side could alter the other."""
        for name, (path, stamp) in self.files.items():
            with contextlib.suppress(FileNotFoundError):
                shutil.copy(path, trees.vacate(target / name), follow_symlinks=False)
                if _stamp(path) == stamp:
                    continue
            raise BuildError(f"{path} has changed while it was being read", "try again")


def survey(store: Store, root: Path) -> Survey:
    """Knows the folder by its contents. A file is read again only if it has been touched."""
    require_prefix(root, str(root))
    if (root / "lib/os-release").exists():
        raise UsageError(
            f"the base {root} holds a whole system", "name LLVM's own prefix, as /usr/lib/llvm-22"
        )
    record = store.path(Kind.INVENTORIES, f"prefix-{key_of(root)}")
    earlier: dict[str, tuple[Stamp, str]] = {}
    with contextlib.suppress(OSError, msgspec.DecodeError):
        earlier = msgspec.json.decode(record.read_bytes(), type=dict[str, tuple[Stamp, str]])

    settled_before = time.time_ns() - _UNSETTLED_NANOSECONDS
    try:
        files = {name: (path, _stamp(path)) for name, path in _files_of(root)}
        seen = {
            name: earlier[name]
            if name in earlier and earlier[name][0] == stamp
            else (stamp, key_of(describe(path)))
            for name, (path, stamp) in files.items()
        }
    except OSError as error:
        raise UsageError(
            f"cannot read {error.filename}, a file of the base: {error.strerror}",
            "make it readable, or take it out of the prefix",
        ) from None
    settled = {name: each for name, each in seen.items() if each[0][-1] < settled_before}
    if settled != earlier and not store.is_frozen:
        with contextlib.suppress(OSError):
            trees.write_whole(record, msgspec.json.encode(settled))
    return Survey(key_of({name: digest for name, (_, digest) in seen.items()}), files)


def require_prefix(root: Path, called: str) -> None:
    if not root.is_dir():
        raise UsageError(
            f"the base {called} is not a folder",
            "name the folder that holds bin, include and lib; unpack an archive first",
        )
    if (root / "CMakeCache.txt").exists():
        raise UsageError(
            f"the base {called} is a build folder",
            "install it with `cmake --install FOLDER --prefix DIR`, and name DIR",
        )
    if not (root / CONFIG).is_file():
        raise UsageError(
            f"the base {called} is not an install prefix of LLVM: it has no {CONFIG}",
            "name the folder that holds bin, include and lib; in conda, install llvmdev and mlir",
        )


def _stamp(path: Path) -> Stamp:
    """No tool can set back the last of these, the time of the last change of any kind."""
    status = os.lstat(path)
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _files_of(root: Path) -> Iterable[tuple[str, Path]]:
    if (root / "conda-meta").is_dir():
        named = ((name, root / name) for name in sorted(_of_conda_environment(root)))
        found = [(name, path) for name, path in named if os.path.lexists(path)]
    else:
        found = list(folder.walk(root))
    return [(name, path) for name, path in found if path.is_symlink() or path.is_file()]


def _of_conda_environment(root: Path) -> Iterator[str]:
    """LLVM's packages and the libraries that they need, without the rest of the environment."""
    records = (json.loads(file.read_bytes()) for file in root.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}
    needed = [name for name in packages if _CONDA_PACKAGE_OF_LLVM.match(name)]
    for name in needed:  # which grows
        files = packages[name]["files"]
        is_llvms = _CONDA_PACKAGE_OF_LLVM.match(name)
        yield from files if is_llvms else filter(_SHARED_LIBRARY.fullmatch, files)
        depends = {entry.split()[0] for entry in packages[name].get("depends", ())}
        needed += sorted(depends.intersection(packages).difference(needed))
