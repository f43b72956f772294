"""The results of a run: as text, as JSON and as JUnit XML."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from rocforge.emulator.faults import Fault

Status = Literal["pass", "fail", "skip"]

# XML has no way to write these, not even as character references.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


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
            lines.append(f"{result.status.upper()}  {result.name:{width}}  {result.where}")
            if result.detail:
                lines.append(textwrap.indent(result.detail, " " * 6))
        counts = self._counts
        summary = f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped"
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
            for result in self.results
        ]
        place = {"runtime": "container" if self.image else "host", "image": self.image or None}
        return json.dumps({**place, "kernels": kernels}, indent=2)

    def as_junit(self) -> str:
        suites = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(suites, "testsuite", name="smoke")
        if self.image:
            properties = ElementTree.SubElement(suite, "properties")
            ElementTree.SubElement(properties, "property", name="container", value=self.image)
        for result in self.results:
            device = f"{result.device}.emulated" if result.emulated else result.device
            case = _add_case(suite, f"smoke.{result.chip}.{device}", result.name, result.seconds)
            if result.status != "pass":
                _add_reason(
                    case, "failure" if result.status == "fail" else "skipped", result.detail
                )
        if not self.ok and not self._counts["fail"]:
            _add_reason(_add_case(suite, "smoke", "any-kernel", 0), "failure", "nothing passed")
        for total, tag in {
            "tests": "testcase",
            "failures": "failure",
            "skipped": "skipped",
        }.items():
            suite.set(total, str(len(suite.findall(f".//{tag}"))))
        ElementTree.indent(suites)
        xml = ElementTree.tostring(suites, encoding="unicode")
        return '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub("\ufffd", xml) + "\n"

    @property
    def _counts(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)


def _add_case(
    suite: ElementTree.Element, group: str, name: str, seconds: float
) -> ElementTree.Element:
    return ElementTree.SubElement(
        suite, "testcase", classname=group, name=name, time=f"{seconds:.3f}"
    )


def _add_reason(case: ElementTree.Element, tag: str, detail: str) -> None:
    ElementTree.SubElement(case, tag, message=detail.partition("\n")[0]).text = detail
