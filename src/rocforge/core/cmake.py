"""Runs CMake and Ninja so that the result depends on the options, and on nothing else."""

import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocforge.core import host
from rocforge.core.process import CleanEnvironment
from rocforge.core.steps import Step

Options = Mapping[str, str | Path | bool]

# Not the user's PATH: that would choose the linker, and the packages that CMake finds.
SEARCH_PATH = f"/usr/local/bin:/usr/bin:/bin:{sysconfig.get_path('scripts')}"

# These let a build write temporary files and download, and shape nothing that it makes.
_HARMLESS = ("HOME", "TMPDIR", "*_proxy", "*_PROXY", "SSL_CERT_*", "SSH_AUTH_SOCK")
# clang spends much time in malloc and on page faults: give it huge pages and a roomy heap.
_MALLOC = ("hugetlb=1", "top_pad=0x4000000", "mmap_threshold=0x2000000", "tcache_count=2000")

# For every command that makes a part of a stored entry.
ENVIRONMENT = CleanEnvironment({"PATH": SEARCH_PATH}, _HARMLESS)
CLANG_ENVIRONMENT = ENVIRONMENT.plus(
    {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in _MALLOC)}
)


def configure(
    step: Step,
    source: Path,
    build: Path,
    options: Options,
    env: CleanEnvironment = ENVIRONMENT,
    arguments: Sequence[str] = (),
) -> None:
    """Runs CMake from an empty cache, so that no value of an earlier run survives."""
    options = {
        "CMAKE_MAKE_PROGRAM": host.tool("ninja"),
        "CMAKE_FIND_USE_PACKAGE_REGISTRY": False,  # which is in HOME
        **options,
    }
    defines = [f"-D{name}={spell(value)}" for name, value in options.items()]
    folders: list[str | Path] = ["-S", source, "-B", build]
    step.run([host.cmake(), "--fresh", "-G", "Ninja", *folders, *defines, *arguments], env=env)


def ninja(
    step: Step, build: Path, jobs: int, *arguments: str, env: CleanEnvironment = ENVIRONMENT
) -> None:
    def run(jobs: int) -> None:
        step.run(
            [host.tool("ninja"), "-C", build, f"-j{jobs}", *arguments],
            env=env.plus({"NINJA_STATUS": "[%f/%t] "}),
            on_line=step.ninja_follower(),
        )

    step.within_memory(run, jobs)


def install(step: Step, build: Path, prefix: Path, env: CleanEnvironment = ENVIRONMENT) -> None:
    step.run([host.cmake(), "--install", build, "--prefix", prefix], env=env, log_output=False)


def is_true(value: str) -> bool:
    return value.upper() not in ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")


def spell(value: str | Path | bool) -> str:
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    return str(value)
