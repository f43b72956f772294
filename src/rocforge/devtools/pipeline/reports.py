"""A pipeline's results, as JUnit XML and as Markdown."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rocforge.core import junit
from rocforge.core.redaction import redact
from rocforge.devtools.pipeline.result import StepResult

_WORDS = {"pass": "passed", "fail": "**failed**", "skip": "skipped"}
_LISTED_TESTS = 20


def suites(report: Path) -> list[Element]:
    """What a step's own report holds, if it wrote one."""
    try:
        found = list(ElementTree.parse(report).iter("testsuite"))
    except (OSError, ElementTree.ParseError):
        return []
    for element in (element for suite in found for element in suite.iter()):
        element.attrib = {name: redact(value) for name, value in element.items()}
        element.text = element.text and redact(element.text)
    return found


def as_junit(results: Sequence[StepResult]) -> str:
    """One suite with a case for each step, and then the suites that the steps reported."""
    steps = Element("testsuite", name="pipeline")
    for o in results:
        junit.add_case(steps, "pipeline", o.name, o.seconds, o.status, o.reason, o.excerpt)
        for suite in o.suites:
            suite.set("name", o.name)
    return junit.document(steps, *(suite for o in results for suite in o.suites))


def as_markdown(results: Sequence[StepResult]) -> str:
    failures = [result for result in results if result.status == "fail"]
    lines = [f"## The pipeline {'failed' if failures else 'passed'}", ""]
    lines += ["| Step | Result | Seconds | Detail |", "|---|---|--:|---|"]
    for o in results:
        lines.append(f"| {o.name} | {_WORDS[o.status]} | {o.seconds:.0f} | {_plain(o.detail)} |")
    for result in (result for result in failures if result.output):
        lines += ["", f"### {result.name}", ""]
        for name, message in list(result.failed_tests.items())[:_LISTED_TESTS]:
            lines.append(f"- {_plain(name)}: {_plain(message)}")
        fence = "``" + max(re.findall("`+", result.excerpt), default="") + "`"
        lines += ["", fence, result.excerpt, fence]
    return junit.printable("\n".join(lines)) + "\n"


def _plain(text: str) -> str:
    """The first line, with nothing that Markdown would act on."""
    return re.sub(r"[\\`*_<>\[\]|&~]", r"\\\g<0>", text.strip().partition("\n")[0])
