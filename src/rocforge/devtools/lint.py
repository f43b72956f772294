"""Checks rocforge's own code."""

from collections.abc import Callable

from rocforge.core import bundled, host, process
from rocforge.core.errors import BuildError, UsageError


def lint(fix: bool, echo: Callable[[str], None]) -> None:
    root = bundled.CHECKOUT
    if not root:
        raise UsageError("lint checks rocforge's own code", "run it in a checkout")
    folders, patterns = ("dialect", "src", "tests"), ("*.cpp", "*.h", "*.cl")
    cpp = sorted(str(p) for f in folders for pattern in patterns for p in (root / f).rglob(pattern))
    checks = [
        ["ruff", "format", *([] if fix else ["--check"])],
        ["ruff", "check", *(["--fix"] if fix else [])],
        ["mypy"],
        ["lint-imports", "--no-logo"],
        ["clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"]), *cpp],
    ]
    failed = [
        tool
        for tool, *options in checks
        if process.run([host.tool(tool), *options], cwd=root, on_line=echo, check=False).exit_code
    ]
    if failed:
        raise BuildError(f"lint failed: {', '.join(failed)}", "`rocforge lint --fix` mends some")
