"""Refuses a project that would install outside its prefix, or that fails to fill it."""

import os
import re
from pathlib import Path

from rocforge.core.errors import BuildError, UsageError
from rocforge.store import trees

_PREFIX = "${CMAKE_INSTALL_PREFIX}/"


def require_within_prefix(source: Path, build: Path) -> None:
    """Reads the rules of a configured project."""
    for destination in _destinations(build / "cmake_install.cmake"):
        relative = os.path.normpath(destination.replace(_PREFIX, "./"))
        if relative.partition("/")[0] in ("", ".."):
            raise UsageError(
                f"{source} would install files outside its prefix, in {relative}",
                "give install() a DESTINATION below the prefix, such as `bin`",
            )


def require_filled(source: Path, build: Path, prefix: Path) -> None:
    """A project without rules to install anything may well have an empty prefix."""
    if _destinations(build / "cmake_install.cmake") and not any(trees.walk(prefix)):
        raise BuildError(
            f"{source} has install rules, but they left the prefix empty",
            "see that they apply to a full install, and leave DESTDIR and the prefix alone",
        )


def _destinations(script: Path) -> list[str]:
    code = os.fsdecode(script.read_bytes()) if script.is_file() else ""
    included = re.findall(r'include\("(.*/cmake_install\.cmake)"\)', code)
    own = re.findall(r'file\(INSTALL DESTINATION "(.*?)" TYPE', code)
    return own + [found for name in included for found in _destinations(Path(name))]
