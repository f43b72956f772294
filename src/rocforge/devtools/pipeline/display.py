"""Shows a running pipeline: as plain text, or with the folds and annotations of GitHub Actions."""

import contextlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from rocforge.core.redaction import redact
from rocforge.devtools.pipeline.result import StepResult

# As clang, mypy, pytest and ruff's concise format write them.
_DIAGNOSTIC = re.compile(r"^([^\s:][^:\n]*):(\d+):(?:\d+:)? (?!note:)(.+)", re.MULTILINE)
_ANNOTATIONS = 10  # GitHub shows no more for a step


class Display:
    def __init__(self, write: Callable[[str], None]) -> None:
        self.write = write

    @contextlib.contextmanager
    def group(self, name: str) -> Iterator[None]:
        self.write(f"==== {name}\n")
        yield

    def result(self, result: StepResult) -> None:
        detail = f": {result.detail}" if result.detail else ""
        line = f"{result.status.upper()}  {result.name} ({result.seconds:.0f} s){detail}"
        self.write(redact(line) + "\n")

    def summary(self, markdown: str) -> None: ...


class GitHub(Display):
    def __init__(self, write: Callable[[str], None], checkout: Path) -> None:
        super().__init__(write)
        self._checkout = checkout

    @contextlib.contextmanager
    def group(self, name: str) -> Iterator[None]:
        """Within it, a line of output that looks like a workflow command is only text."""
        resume = uuid.uuid4().hex
        self.write(f"::group::{name}\n::stop-commands::{resume}\n")
        try:
            yield
        finally:
            self.write(f"\n::{resume}::\n::endgroup::\n")

    def result(self, result: StepResult) -> None:
        super().result(result)
        if result.status != "fail":
            return
        self._error(f"{result.reason}\n{result.excerpt}".strip(), title=f"{result.name} failed")
        notes = [(text, {"title": name}) for name, text in result.failed_tests.items()]
        for file, line, text in dict.fromkeys(_DIAGNOSTIC.findall(result.output)):
            path = self._checkout / file
            if os.path.isfile(path) and path.is_relative_to(self._checkout):  # noqa: PTH113
                notes.append((text, {"file": str(path.relative_to(self._checkout)), "line": line}))
        for text, properties in notes[: _ANNOTATIONS - 1]:
            self._error(text, **properties)

    def summary(self, markdown: str) -> None:
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(markdown)

    def _error(self, text: str, **properties: str) -> None:
        listed = ",".join(f"{name}={_escape(value, ':,')}" for name, value in properties.items())
        self.write(f"::error {listed}::{_escape(text)}\n")


def choose(write: Callable[[str], None], checkout: Path) -> Display:
    return GitHub(write, checkout) if os.environ.get("GITHUB_ACTIONS") == "true" else Display(write)


def _escape(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda found: f"%{ord(found[0]):02X}", text)
