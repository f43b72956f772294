"""What this machine offers: cores, memory, disk, and the build tools that come from PyPI."""

import contextlib
import os
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from rocforge.errors import UsageError

BYTES_PER_JOB = 2_500_000_000


def default_jobs() -> int:
    """As many compilers as both the cores and the memory can take."""
    return max(1, min(cores(), memory() // BYTES_PER_JOB))


def cores() -> int:
    counts = [len(os.sched_getaffinity(0))]
    counts += [-(-int(quota) // int(period)) for quota, period in _cgroup_limits("cpu.max")]
    return min(counts)


def memory() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(int(limit) for (limit,) in _cgroup_limits("memory.max"))])


def standard_libraries() -> list[str]:
    """The versions of libstdc++'s headers, of which a compiler takes the newest."""
    return sorted(folder.name for folder in Path("/usr/include/c++").glob("*"))


def require_disk(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise UsageError(
            f"the disk of {folder} has {free / 1e9:.1f} GB free; this needs {needed / 1e9:.1f} GB",
            "free some space, or set ROCFORGE_HOME to a folder on a larger disk",
        )


def tool(name: str) -> Path:
    """A program that was installed with rocforge, whether or not its environment is active."""
    found = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if not found:
        raise UsageError(f"{name} is not installed", f"run `pip install {name}`")
    return Path(found)


def cmake() -> Path:
    """CMake itself: the script of that name would start Python first."""
    from cmake import CMAKE_BIN_DIR

    return Path(CMAKE_BIN_DIR, "cmake")


def _cgroup_limits(name: str) -> Iterator[list[str]]:
    """The limits of this name on our cgroup (version 2) and on those above it."""
    with contextlib.suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for group in (own, *own.parents):
            with contextlib.suppress(OSError):
                words = Path("/sys/fs/cgroup", group, name).read_text().split()
                if words[0] != "max":
                    yield words
