"""What an image is built from: a tar file, in which no file has the host's owner or time."""

import io
import re
import tarfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from rocforge import bundled
from rocforge.store.keys import file_digest, key_of, tree_digest

DOCKER = bundled.ROOT / "docker"
LOCK = bundled.ROOT / "requirements.txt"

_ONLY_FOR_BUILDS = {"cmake", "docker", "ninja", "patchelf"}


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
    package = Path(bundled.__file__).resolve().parent
    return {"rocforge": package, **(in_checkout if bundled.CHECKOUT else {})}


def own_digest() -> str:
    paths = own_files().values()
    return key_of([tree_digest(path) if path.is_dir() else file_digest(path) for path in paths])


def requirements() -> dict[str, str]:
    """The part of rocforge's own lock that each stage installs. None gets the tests' tools."""
    direct = _dependencies("rocforge")
    runtime = _closure(direct - _ONLY_FOR_BUILDS)
    stages = {"runtime": runtime, "builder": _closure(direct) - runtime}
    entries = re.findall(r"^(([\w.-]+)==.*\n(?: .*\n)*)", LOCK.read_text(), re.MULTILINE)
    return {
        stage: "".join(entry for entry, name in entries if name in names)
        for stage, names in stages.items()
    }


def _closure(names: Iterable[str]) -> set[str]:
    found, waiting = set(), set(names)
    while waiting:
        found.add(name := waiting.pop())
        waiting |= _dependencies(name) - found
    return found


def _dependencies(package: str) -> set[str]:
    """Those for any Python: the lock's own markers choose in the image."""
    try:
        lines = metadata.requires(package) or []
    except metadata.PackageNotFoundError:
        return set()
    names = (re.split(r"[^\w.-]", line)[0] for line in lines if "extra ==" not in line)
    return {re.sub(r"[_.]", "-", name.lower()) for name in names}
