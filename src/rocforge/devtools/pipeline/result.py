"""How a step of the pipeline went."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element

_EXCERPT_LINES = 30


@dataclass(frozen=True)
class StepResult:
    name: str
    status: Literal["pass", "fail", "skip"]
    reason: str = ""
    seconds: float = 0.0
    output: str = ""
    suites: Sequence[Element] = ()  # from the step's own JUnit report

    @property
    def excerpt(self) -> str:
        return "\n".join(self.output.splitlines()[-_EXCERPT_LINES:])

    @property
    def cases(self) -> list[Element]:
        return [case for suite in self.suites for case in suite.iter("testcase")]

    @property
    def failed_tests(self) -> dict[str, str]:
        """Their messages, by name."""
        return {
            f"{case.get('classname')}.{case.get('name')}": child.get("message") or child.text or ""
            for case in self.cases
            for child in case
            if child.tag in ("failure", "error")
        }

    @property
    def detail(self) -> str:
        skipped = sum(case.find("skipped") is not None for case in self.cases)
        failed = len(self.failed_tests)
        counts = f"{len(self.cases) - failed - skipped} passed, {failed} failed, {skipped} skipped"
        return "; ".join(filter(None, [self.reason, counts if self.cases else ""]))
