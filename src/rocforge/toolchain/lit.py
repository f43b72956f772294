"""Runs lit tests on a toolchain."""

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import BuildError
from rocforge.core.process import CommandError
from rocforge.core.steps import Step
from rocforge.store import trees

_PROGRESS = re.compile(r"\((\d+) of (\d+)\)$")
_FAILURES = ("FAIL", "XPASS", "UNRESOLVED", "TIMEOUT")


@dataclass(frozen=True)
class Results:
    passed: list[str]
    skipped: list[str]
    failed: dict[str, str]  # name -> output

    def summary(self) -> str:
        return f"{len(self.passed)} passed, {len(self.failed)} failed, {len(self.skipped)} skipped"

    def plus(self, other: "Results", folder: str) -> "Results":
        """With the results of another suite, whose tests lie in `folder`."""
        return Results(
            [*self.passed, *(folder + name for name in other.passed)],
            [*self.skipped, *(folder + name for name in other.skipped)],
            self.failed | {folder + name: output for name, output in other.failed.items()},
        )

    def require_success(self, what: str) -> None:
        if self.failed:
            outputs = "".join(
                f"\n\nFAIL: {name}\n{text.strip()}" for name, text in self.failed.items()
            )
            raise BuildError(f"{what} failed: {', '.join(self.failed)}{outputs}")


@dataclass(frozen=True)
class Stage:
    """A copy of a suite, and links to the tools, in a folder with a plain name.

    RUN lines do not quote `%s` or the tools' paths, so a space in either would break them.
    """

    root: Path

    @property
    def tests(self) -> Path:
        return self.root / "test"

    @property
    def toolchain(self) -> Toolchain:
        return Toolchain(self.root / "prefix")

    def run(self, step: Step, jobs: int, only: Sequence[str] = (".",)) -> Results:
        report = self.root / "report.json"
        path = [
            self.root / "extra",
            self.toolchain.prefix / "bin",
            os.environ.get("PATH", os.defpath),
        ]

        def follow(line: str) -> None:
            if count := _PROGRESS.search(line):
                step.set_count(int(count[1]), int(count[2]))

        paths = [self.tests / name for name in only]
        result = step.run(
            [sys.executable, self.toolchain.tool("lit"), "-v", f"-j{jobs}", "-o", report, *paths],
            env={"PATH": os.pathsep.join(map(str, path)), "ROCM_PATH": str(self.toolchain.toolkit)},
            on_line=follow,
            check=False,
        )
        if not report.exists():
            raise CommandError(result, step.log_path)
        tests = {t["name"].partition(" :: ")[2]: t for t in json.loads(report.read_text())["tests"]}
        tests = dict(sorted(tests.items()))
        failed = {name: test["output"] for name, test in tests.items() if test["code"] in _FAILURES}
        passed = [name for name, test in tests.items() if test["code"] in ("PASS", "XFAIL")]
        return Results(passed, sorted(tests.keys() - {*passed, *failed}), failed)


@contextlib.contextmanager
def stage(
    toolchain: Toolchain,
    suite: Path | None = None,
    extra_tools: Path | None = None,
    only: Sequence[str] = (".",),
) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="rocforge-lit-") as folder:
        staged = Stage(Path(folder))
        staged.toolchain.prefix.symlink_to(toolchain.prefix)
        if extra_tools:
            (staged.root / "extra").symlink_to(extra_tools)
        if suite:
            _copy_tests(suite, staged.tests, only)
        yield staged


def _copy_tests(suite: Path, target: Path, only: Sequence[str]) -> None:
    """Copies the tests that are to run, and links all else of the suite around them."""
    for name in only:
        if (suite / name).is_dir():
            shutil.copytree(suite / name, target / name, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(suite / name, trees.vacate(target / name))
    for folder in {folder for name in only for folder in Path(name).parents}:
        for other in (suite / folder).iterdir():
            if not os.path.lexists(link := target / folder / other.name):
                link.symlink_to(other)
