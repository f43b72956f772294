"""The results of a run: as text, as JSON and as JUnit XML."""

import json
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement

from rocforge.core import junit
from rocforge.gpu.faults import Fault

Status = Literal["pass", "fail", "skip"]


@dataclass(frozen=True)
class KernelResult:
    """`detail` says why a kernel failed or was skipped."""

    name: str
    status: Status
    chip: str
    device: str
    emulated: bool
    seconds: float = 0.0
    detail: str = ""
    fault: Fault | None = None
    instructions: int | None = None
    compared: int = 0  # buffers
    warnings: Sequence[Fault] = ()

    @property
    def caveat(self) -> str:
        """Marks a pass that says nothing of the kernel's results."""
        if self.status != "pass" or self.compared:
            return ""
        return "faulted as expected, nothing compared" if self.fault else "nothing compared"

    @property
    def where(self) -> str:
        device = [] if self.device == "emulator" else [self.device]
        return ", ".join([self.chip, *device, *(["emulated"] if self.emulated else [])])


@dataclass(frozen=True)
class Report:
    results: Sequence[KernelResult]
    image: str = ""  # of the container that the kernels ran in, if any

    @property
    def ok(self) -> bool:
        """A run in which nothing passed has proved nothing, and so has failed."""
        return self._counts["pass"] > 0 and self._counts["fail"] == 0

    def as_text(self) -> str:
        width = max((len(result.name) for result in self.results), default=0)
        lines = []
        for result in self.results:
            line = f"{result.status.upper()}  {result.name:{width}}  {result.where}"
            lines.append(f"{line}; {result.caveat}" if result.caveat else line)
            if result.detail:
                lines.append(textwrap.indent(result.detail, " " * 6))
            for warning in result.warnings:
                lines.append(textwrap.indent(f"warning: {warning}\nhint: {warning.hint}", " " * 6))
        counts = self._counts
        summary = f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped"
        if warnings := sum(len(result.warnings) for result in self.results):
            summary += f", {warnings} warning{'s' * (warnings > 1)}"
        if not counts["pass"]:
            summary += "; nothing passed"
        elif all(result.emulated for result in self.results if result.status == "pass"):
            summary += "; emulated, not on a GPU"
        if self.image:
            devices = ", ".join(sorted({result.device for result in self.results}))
            lines.append(f"container: {self.image}; device: {devices}")
        return "\n".join([*lines, summary])

    def as_json(self) -> str:
        kernels = [
            {**vars(result), "fault": result.fault.as_dict() if result.fault else None}
            | {"warnings": [warning.as_dict() for warning in result.warnings]}
            for result in self.results
        ]
        place = {"runtime": "container" if self.image else "host", "image": self.image or None}
        return json.dumps({**place, "kernels": kernels}, indent=2)

    def as_junit(self) -> str:
        suite = Element("testsuite", name="smoke")
        if self.image:
            properties = SubElement(suite, "properties")
            SubElement(properties, "property", name="container", value=self.image)
        for r in self.results:
            group = f"smoke.{r.chip}.{r.device}{'.emulated' if r.emulated else ''}"
            reason = r.detail.partition("\n")[0]
            junit.add_case(suite, group, r.name, r.seconds, r.status, reason, r.detail, r.caveat)
        if not self.ok and not self._counts["fail"]:
            junit.add_case(suite, "smoke", "any-kernel", 0, "fail", "nothing passed")
        return junit.document(suite)

    @property
    def _counts(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)
