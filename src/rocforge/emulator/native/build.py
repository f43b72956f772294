"""Compiles the core. Whoever calls this decides where the result is kept."""

import functools
import hashlib
import platform
from pathlib import Path

from rocforge.core import process
from rocforge.emulator.native import interface

LIBRARY = "core.so"
SOURCES = Path(__file__).parent.parent / "core"

# What x86-64-v3 adds, as /proc/cpuinfo names it.
_V3_FEATURES = {"avx2", "fma", "f16c", "bmi1", "bmi2", "abm", "movbe"}
_FLAGS = (
    *("-std=c++20", "-O2", "-fPIC", "-shared", "-fuse-ld=lld", "-nostdinc", "-nostdlib"),
    *("-fno-exceptions", "-fno-rtti", "-fno-stack-protector", "-fvisibility=hidden"),
    *("-fno-strict-aliasing", "-fwrapv", "-fno-math-errno", "-ffp-contract=off", "-w"),
)


@functools.cache
def host_level() -> str:
    """The instruction set to compile for: one of few, so that a cache can serve many hosts."""
    if platform.machine() != "x86_64":
        return platform.machine()
    words = set(Path("/proc/cpuinfo").read_text().partition("\n\n")[0].split())
    return "x86-64-v3" if words >= _V3_FEATURES else "x86-64"


@functools.cache
def fingerprint() -> str:
    """Changes with anything that goes into the core, but for the compiler and the level."""
    sources = [(path.name, path.read_text()) for path in sorted(SOURCES.iterdir())]
    return hashlib.sha256(repr([_FLAGS, interface.header(), sources]).encode()).hexdigest()


def compile_core(clang: Path, folder: Path, level: str) -> None:
    """Writes `LIBRARY` into the folder. One translation unit lets the files inline each other."""
    includes = [f'#include "{path.name}"\n' for path in sorted(SOURCES.glob("*.cpp"))]
    target = [f"-march={level}"] if level.startswith("x86-64") else []
    process.run(
        [clang, *_FLAGS, *target, "-I", SOURCES, "-x", "c++", "-", "-o", folder / LIBRARY],
        stdin=[(interface.header() + "".join(includes)).encode()],
    )
