"""Runs CMake and Ninja so that the result depends on the options, and on nothing else."""

import os
from collections.abc import Mapping
from pathlib import Path

from rocforge.core import host
from rocforge.core.steps import Step

Options = Mapping[str, str | Path | bool]

_HOST_FLAGS = (
    "CFLAGS",
    "CXXFLAGS",
    "LDFLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "CMAKE_TOOLCHAIN_FILE",
)


def neutral_environment() -> dict[str, str]:
    """Blanks the variables that would reach the compiler without being part of any key."""
    return {name: "" for name in _HOST_FLAGS if name in os.environ}


def configure(
    step: Step, source: Path, build: Path, options: Options, env: Mapping[str, str] | None = None
) -> None:
    """From an empty cache, so that no value of an earlier run survives."""
    options = {"CMAKE_MAKE_PROGRAM": host.tool("ninja"), **options}
    defines = [f"-D{name}={spell(value)}" for name, value in options.items()]
    step.run(
        [host.cmake(), "--fresh", "-G", "Ninja", "-S", source, "-B", build, *defines],
        env={**neutral_environment(), **(env or {})},
    )


def clang_environment() -> dict[str, str]:
    """clang spends much time in malloc and on page faults: give it huge pages and a roomy heap."""
    malloc = ("hugetlb=1", "top_pad=0x4000000", "mmap_threshold=0x2000000", "tcache_count=2000")
    tunables = ":".join(f"glibc.malloc.{setting}" for setting in malloc)
    return neutral_environment() | {"GLIBC_TUNABLES": tunables}


def ninja(
    step: Step, build: Path, jobs: int, *arguments: str, env: Mapping[str, str] | None = None
) -> None:
    def run(jobs: int) -> None:
        step.run(
            [host.tool("ninja"), "-C", build, f"-j{jobs}", *arguments],
            env={**neutral_environment(), **(env or {}), "NINJA_STATUS": "[%f/%t] "},
            on_line=step.follow_ninja,
        )

    step.within_memory(run, jobs)


def is_true(value: str) -> bool:
    return value.upper() not in ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")


def spell(value: str | Path | bool) -> str:
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    return str(value)
