"""Asks clang exactly which files a compilation reads."""

import functools
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from rocforge.core.cmake import CLANG_ENVIRONMENT
from rocforge.core.steps import Step
from rocforge.toolchain.overlay.workspace import Workspace


def dependencies(
    step: Step, work: Workspace, commands: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """For each command, which ends with its source: what it reads, in the order of first reading.

    Files of the workspace are named from its root.
    """
    database, rules, root = work.root / "scan.json", work.root / "scan.d", str(work.root)
    entries = [
        {
            "directory": root,
            "file": argv[-1],
            "arguments": [f"{root}/{compiler}", *argv, "-c", "-o", name],
        }
        for name, (compiler, *argv) in commands.items()
    ]
    database.write_text(json.dumps(entries))
    options = [f"-compilation-database={database}", "-j", str(work.forge.settings.jobs)]
    step.run([work.compiler.tool("clang-scan-deps"), *options, "-o", rules], env=CLANG_ENVIRONMENT)
    found = {name: [argv[-1]] for name, argv in commands.items()}  # clang is silent on assembly
    found |= parse_make_rules(rules.read_text())
    return {name: [file.removeprefix(f"{root}/") for file in found[name]] for name in commands}


def parse_make_rules(text: str) -> Iterator[tuple[str, list[str]]]:
    @functools.cache
    def path(word: str) -> str:
        plain = word.replace("\0", " ").replace("\\#", "#").replace("$$", "$")
        return os.path.normpath(plain)

    for rule in re.split(r"(?<!\\)\n", text):
        if words := rule.replace("\\\n", " ").replace("\\ ", "\0").split():
            yield path(words[0].removesuffix(":")), list(map(path, words[1:]))
