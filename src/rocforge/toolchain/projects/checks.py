"""Chooses which of a project's targets run its tests."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rocforge.core.errors import UsageError, suggest

# `add_lit_testsuites` makes one for each folder of tests. Run alone, it finds no lit.site.cfg.py.
_GENERATED = re.compile(
    r"^build (?:[^:|\n]*/)?CMakeFiles/(check[^\s:]*).*\n(?:  .*\n)*?  DESC = Running lit suite /",
    re.MULTILINE,
)


def choose(source: Path, build: Path, targets: Sequence[str], named: str = "") -> list[str]:
    """The one that is named, or `check` or `check-all`, or each that is no part of another."""
    generated = set(_GENERATED.findall(os.fsdecode((build / "build.ninja").read_bytes())))
    checks = [name for name in targets if name.partition("-")[0] == "check"]
    checks = [name for name in checks if name not in generated] or checks
    if named and named not in targets:
        raise UsageError(f"{source} has no target {named}", suggest(named, checks or targets))
    if not (named or checks):
        raise UsageError(f"{source} has no check target", "name one with --check-target")
    if whole := named or next((name for name in ("check", "check-all") if name in checks), ""):
        return [whole]
    return [name for name in checks if not name.startswith(tuple(f"{c}-" for c in checks))]
