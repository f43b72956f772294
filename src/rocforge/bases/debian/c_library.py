"""The C and C++ libraries that the base's clang compiles against, laid out as it looks for them."""

import shutil
from pathlib import Path

from rocforge.store import trees

GCC_FOLDER = "gcc"  # in a prefix
# For every driver of clang. The host need have neither a linker nor any part of GCC.
CLANG_OPTIONS = f"""\
-fuse-ld=lld
--gcc-toolchain=<CFGDIR>/../{GCC_FOLDER}
-fmacro-prefix-map=<CFGDIR>/../{GCC_FOLDER}=/usr
"""
SYSROOT_PACKAGES = ("libc6", "libc6-dev", "libgcc-s1", "libstdc++6", "linux-libc-dev")

_TRIPLE = "x86_64-linux-gnu"
_OF_GCC = ("crt*.o", "libatomic.a", "libgcc*", "libstdc++*.a", "libsupc++.a")


def add_gcc(root: Path, prefix: Path) -> None:
    """Moves libstdc++'s headers, and what a link needs of GCC, from unpacked packages to a prefix.

    Programs link and load the host's own libstdc++.so.6. It is never older than the headers, and
    the host's other libraries, such as HIP, may need all that it has.
    """
    usr, gcc = root / "usr", prefix / GCC_FOLDER
    [libraries] = (usr / "lib/gcc" / _TRIPLE).iterdir()
    files = [file for pattern in _OF_GCC for file in libraries.glob(pattern)]
    for path in (usr / "include/c++", usr / "include" / _TRIPLE / "c++", *files):
        path.rename(trees.vacate(gcc / path.relative_to(usr)))
    (gcc / libraries.relative_to(usr) / "libstdc++.so").write_text("INPUT(libstdc++.so.6)\n")


def make_sysroot(root: Path, sysroot: Path) -> None:
    """Moves the headers and libraries of `SYSROOT_PACKAGES` to where `--sysroot` finds them."""
    libraries = sysroot / "usr/lib" / _TRIPLE
    libraries.mkdir(parents=True)
    shutil.copytree(root / "usr/include", sysroot / "usr/include")  # has links into /usr/lib
    for file in [*root.glob(f"lib/{_TRIPLE}/*"), *root.glob(f"usr/lib/{_TRIPLE}/*")]:
        if file.is_symlink():  # to a file of either folder, by an absolute path
            (libraries / file.name).symlink_to(file.readlink().name)
        elif file.is_file():
            file.rename(libraries / file.name)
    # glibc's linker scripts name files in these two.
    (sysroot / "lib").symlink_to("usr/lib")
    (sysroot / "lib64").symlink_to(f"usr/lib/{_TRIPLE}")
