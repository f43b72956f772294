"""Asks clang which files each compilation reads."""

import functools
import json
import os
import re
from collections.abc import Iterator, Mapping

from rocforge.core.cmake import CLANG_ENVIRONMENT
from rocforge.core.errors import BuildError
from rocforge.core.steps import Step
from rocforge.toolchain.overlay.graph import Compile
from rocforge.toolchain.overlay.workspace import Workspace


def dependencies(step: Step, work: Workspace, units: Mapping[str, Compile]) -> dict[str, list[str]]:
    """For each object, the absolute paths of what it reads, in the order of first reading."""
    if not units:
        return {}
    database, rules = work.root / "scan.json", work.root / "scan.d"
    folder = str(work.build)
    entries = [
        {"directory": folder, "file": u.source, "command": u.command} for u in units.values()
    ]
    database.write_text(json.dumps(entries))
    jobs = work.forge.settings.jobs
    step.run(
        [
            work.base.tool("clang-scan-deps"),
            f"-compilation-database={database}",
            "-j",
            str(jobs),
            "-o",
            rules,
        ],
        env=CLANG_ENVIRONMENT,
    )
    found = dict(parse_make_rules(rules.read_text()))
    rules.unlink()

    # The base's copies come last on the include path, and stand in for any header that is gone.
    installed = str(work.base.prefix / "include/mlir")
    for unit, files in found.items():
        for file in files:
            if file.startswith(installed):
                header = os.path.relpath(file, work.base.prefix / "include")
                raise BuildError(f"{units[unit].source} includes {header}, which does not exist")
    return {unit: found[unit] for unit in units}


def parse_make_rules(text: str) -> Iterator[tuple[str, list[str]]]:
    @functools.cache
    def path(word: str) -> str:
        plain = word.replace("\0", " ").replace("\\#", "#").replace("$$", "$")
        return os.path.normpath(plain)

    for rule in re.split(r"(?<!\\)\n", text):
        if words := rule.replace("\\\n", " ").replace("\\ ", "\0").split():
            yield path(words[0].removesuffix(":")), list(map(path, words[1:]))
