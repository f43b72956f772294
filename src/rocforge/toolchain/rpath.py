"""Lets installed binaries find a toolchain's libraries, wherever the store is."""

import os
from pathlib import Path

from rocforge.core import cmake, elf, host
from rocforge.core.steps import Step
from rocforge.store import trees


def make_relative(step: Step, root: Path, home: Path, libraries: Path, store: Path) -> None:
    """Give each binary below `root` a way to `libraries`, and no absolute way into `store`.

    `home` is where `root` will be. One CMAKE_INSTALL_RPATH cannot do this: the way depends on a
    file's depth, and MLIR's CMake overrides it for Python extensions.
    """
    patchelf = host.tool("patchelf")
    for name in trees.walk(root):
        if not elf.is_linked(root / name):
            continue
        found = step.run(
            [patchelf, "--print-rpath", root / name], env=cmake.ENVIRONMENT, check=False
        )
        if found.exit_code:  # it is linked statically
            continue
        old = [entry for entry in found.stdout.strip().split(":") if entry]
        new = [
            f"$ORIGIN/{os.path.relpath(entry, (home / name).parent)}"
            if entry == str(libraries) or Path(entry).is_relative_to(store)
            else entry
            for entry in [*old, str(libraries)]
        ]
        if (new := list(dict.fromkeys(new))) != old:
            (root / name).chmod((root / name).stat().st_mode | 0o200)
            step.run([patchelf, "--set-rpath", ":".join(new), root / name], env=cmake.ENVIRONMENT)
        elf.runpath_to_rpath(root / name)


def pin_libraries(root: Path) -> None:
    """Makes the search path of each binary below `root` win over LD_LIBRARY_PATH."""
    for name in trees.walk(root):
        if elf.is_linked(root / name):
            elf.runpath_to_rpath(root / name)
