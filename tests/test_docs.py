"""The manual's links lead somewhere, and its commands are ones that rocforge takes."""

import re
import shlex

import pytest
from invoke.parser import Parser

from rocforge.core import bundled
from rocforge.tasks import namespace

AT_THE_ROOT = [bundled.CHECKOUT / f"{name}.md" for name in ("README", "CONTRIBUTING", "CHANGELOG")]
PAGES = [*AT_THE_ROOT, *sorted(bundled.CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    for kind, text in BLOCK.findall(page.read_text()):
        if kind == "sh":
            for found in re.findall(r"(?:^|[ (])(?:\./run|rocforge) ([^|>)\n]*)", text, re.M):
                words = found.partition(" -- ")[0].removesuffix("\\")
                yield shlex.split(re.sub(r"[][]", "", words), comments=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()] == []


def test_every_task_is_listed():
    listed = (bundled.CHECKOUT / "docs/commands.md").read_text()
    assert [name for name in namespace.task_names if f"`{name}" not in listed] == []


def test_every_command_that_is_shown_parses():
    parser = Parser(namespace.to_contexts())
    shown = [[word for word in argv if word != "--dry"] for p in PAGES for argv in commands(p)]
    assert len(shown) > 25
    for argv in shown:
        assert parser.parse_argv(argv)[0].name == argv[0]


def test_the_commands_for_troubleshooting_run(rocforge):
    for argv in commands(bundled.CHECKOUT / "docs/troubleshooting.md"):
        assert "emulator" in (result := rocforge(*argv)).stdout or "smoke" in result.stdout
