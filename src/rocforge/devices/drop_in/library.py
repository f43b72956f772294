"""Compiles the library that programs load. Whoever calls this decides where it is kept."""

import hashlib
from pathlib import Path

from rocforge.core import process
from rocforge.devices.drop_in import client

FILE = "libamdhip64.so"
# The loader takes one file under all these names.
SONAMES = (FILE, f"{FILE}.5", f"{FILE}.6", f"{FILE}.7")

_HERE = Path(__file__).parent
_OWN_FUNCTIONS = ("rocforgeLend", "rocforgeLendView", "rocforgeTakeBack")
_FLAGS = (
    *("-std=c++20", "-O1", "-fPIC", "-shared", "-fuse-ld=lld", "-nostdinc", "-nostdlib", "-w"),
    *("-fno-exceptions", "-fno-rtti", "-fno-stack-protector", "-fvisibility=hidden"),
    f"-Wl,-Bsymbolic,-z,nodelete,-soname,{SONAMES[-1]}",
)
# A symbol that has no version satisfies any that the library defines.
_VERSIONS = "".join(f"hip_{major}.{minor} {{}};\n" for major in range(4, 9) for minor in range(16))


def functions() -> list[str]:
    names = (_HERE / "functions.txt").read_text().partition("\n")[2].split()
    return [*names, *_OWN_FUNCTIONS]


def fingerprint() -> str:
    """Changes with anything that goes into the library, but for the compiler."""
    return hashlib.sha256(repr([_FLAGS, _VERSIONS, _source()]).encode()).hexdigest()


def compile_library(clang: Path, folder: Path) -> None:
    (folder / "versions").write_text(_VERSIONS)
    process.run(
        [clang, *_FLAGS, "-Wl,--version-script=versions", "-x", "c++", "-", "-o", FILE],
        cwd=folder,
        stdin=[_source().encode()],
    )
    (folder / "versions").unlink()


def _source() -> str:
    requests = ", ".join(f"{request.name} = {request.value}" for request in client.Request)
    return (
        f"namespace Request {{ enum {{ {requests} }}; }}\n"
        f"enum {{ NAME_BYTES = {client.NAME_BYTES}, CALL_WORDS = {client.CALL_WORDS} }};\n"
        f"#define FUNCTIONS(X) {' '.join(f'X({name})' for name in functions())}\n"
        f'#line 1 "library.cpp"\n{(_HERE / "library.cpp").read_text()}'
    )
