"""Writes JUnit XML, which any text must survive."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

_COLOUR = re.compile("\x1b\\[[0-9;]*m")
# XML has no way to write these, not even as character references.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"fail": "failure", "skip": "skipped"}


def add_case(
    suite: Element,
    group: str,
    name: str,
    seconds: float,
    status: str,
    reason: str = "",
    details: str = "",
    note: str = "",
) -> None:
    """`status` is pass, fail or skip. The suite's totals follow."""
    case = SubElement(suite, "testcase", classname=group, name=name, time=f"{seconds:.3f}")
    if status in _TAGS:
        SubElement(case, _TAGS[status], message=reason).text = details
    if note:
        SubElement(case, "system-out").text = note
    for total, tag in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(total, str(len(suite.findall(tag))))


def document(*suites: Element) -> str:
    root = Element("testsuites")
    root.extend(suites)
    ElementTree.indent(root)
    xml = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{printable(xml)}\n'


def printable(text: str) -> str:
    return _NOT_XML.sub("\ufffd", _COLOUR.sub("", text))
