"""What an image is built from: a tar file, in which no file has the host's owner or time."""

import io
import tarfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rocforge.core import bundled
from rocforge.store.keys import file_digest, key_of, tree_digest

DOCKER = bundled.ROOT / "docker"
LOCK = bundled.ROOT / "requirements.txt"

_ONLY_FOR_BUILDS = {
    *("cmake", "docker", "ninja", "patchelf", "py-rattler", "ruamel-yaml"),
    *("boto3", "cryptography"),  # for the shared cache
}


def add_text(tar: tarfile.TarFile, name: str, text: str) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(text.encode())
    tar.addfile(member, io.BytesIO(text.encode()))


def add_tree(tar: tarfile.TarFile, name: str, path: Path) -> None:
    """Readable by every user of the image, whatever the host's umask."""

    def neutral(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
        return None if member.name.endswith("/__pycache__") else member

    tar.add(path.resolve(), name, filter=neutral)


def own_files() -> dict[str, Path]:
    """rocforge's code and data, by their place in the package as a wheel has it."""
    data = ("dialect", "docker", "kernels", "patches", "recipes", "requirements.txt")
    in_checkout = {f"rocforge/data/{name}": bundled.ROOT / name for name in data}
    return {"rocforge": bundled.PACKAGE, **(in_checkout if bundled.CHECKOUT else {})}


def own_digest() -> str:
    paths = own_files().values()
    return key_of([tree_digest(path) if path.is_dir() else file_digest(path) for path in paths])


def requirements() -> dict[str, str]:
    """The part of rocforge's own lock that each stage installs. None gets the tests' tools."""
    direct = _dependencies("rocforge")
    runtime = _closure(direct - _ONLY_FOR_BUILDS)
    stages = {"runtime": runtime, "builder": _closure(direct) - runtime}
    lines = LOCK.read_text().replace("\\\n", " ").splitlines()
    locked = {line: Requirement(line.partition("--hash")[0]) for line in lines if "--hash" in line}
    return {
        stage: "".join(f"{line}\n" for line, pin in locked.items() if _name(pin) in names)
        for stage, names in stages.items()
    }


def _closure(names: Iterable[str]) -> set[str]:
    found, waiting = set(), set(names)
    while waiting:
        found.add(name := waiting.pop())
        waiting |= _dependencies(name) - found
    return found


def _dependencies(package: str) -> set[str]:
    """Those for any Python, without extras: the lock's own markers choose in the image."""
    try:
        declared = map(Requirement, metadata.requires(package) or [])
    except metadata.PackageNotFoundError:
        return set()
    return {_name(each) for each in declared if "extra" not in str(each.marker)}


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)
