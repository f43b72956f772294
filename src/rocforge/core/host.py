"""What this machine offers: cores, memory, disk, and the build tools that come from PyPI."""

import os
import platform
import re
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from rocforge.core.errors import UsageError

BYTES_PER_JOB = 3_000_000_000

# What the distribution's packages own. No key covers these files, so that hosts can share builds.
SYSTEM_FOLDERS = tuple(
    f"{root}/{name}/"
    for root in ("", "/usr")
    for name in ("bin", "include", "lib", "lib32", "lib64", "libexec", "sbin", "share")
)

C_HEADERS_HINT = "install libc6-dev on Debian and Ubuntu, or glibc-devel on Fedora and its kin"

_OLDEST_GLIBC = (2, 36)
_PROC = Path("/proc")
_CGROUPS = Path("/sys/fs/cgroup")


def default_jobs() -> int:
    """As many compilers as both the cores and the memory that others have left can take."""
    left = re.search(r"MemAvailable:\s*(\d+) kB", _read(_PROC / "meminfo"))
    usable = min(memory(), int(left[1]) * 1024) if left else memory()
    return max(1, min(cores(), usable // BYTES_PER_JOB))


def cores() -> int:
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([len(os.sched_getaffinity(0)), *(-(-quota // period) for quota, period in quotas)])


def memory() -> int:
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(limit for (limit,) in limits)])


def glibc_problem() -> str:
    """Why the base's programs cannot run here. Empty if they can."""
    library, version = platform.libc_ver()
    if library == "glibc" and tuple(map(int, version.split(".")[:2])) >= _OLDEST_GLIBC:
        return ""
    found = f"glibc {version}" if library == "glibc" else "another C library"
    return f"the base needs glibc 2.36 or later and this host has {found}"


def c_library() -> str:
    """For the key of whatever is compiled against it, which may not run on an older one."""
    return " ".join(platform.libc_ver())


def has_c_headers() -> bool:
    return Path("/usr/include/stdio.h").exists()


def standard_libraries() -> list[str]:
    """The versions of libstdc++'s headers, of which a compiler of the host takes the newest."""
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


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for our cgroup and each above it that sets a limit.

    The controller is empty for version 2 of cgroups.
    """
    for line in _read(_PROC / "self/cgroup").splitlines():
        _, controllers, own = line.split(":", 2)
        if controller in controllers.split(","):
            for group in (Path(own.lstrip("/")), *Path(own.lstrip("/")).parents):
                words = " ".join(_read(_CGROUPS / controller / group / f) for f in files).split()
                if words and words[0].isdecimal():
                    yield list(map(int, words))


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
