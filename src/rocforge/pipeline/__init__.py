"""A pipeline: commands that run in order, as a YAML file lists them."""

import re
import shlex
import sys
from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct

from rocforge import documents
from rocforge.errors import UsageError, suggest

FORMAT = 1


class Job(Struct):
    """A step of the pipeline."""

    name: str
    run: str  # split as a shell would, but never given to one
    needs: Literal["", "cache", "engine"] = ""
    default: bool = True  # otherwise it runs only when it is named
    env: dict[str, str] = {}

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]*", self.name):
            raise ValueError("a step's name is made of letters, digits and dashes")
        if not shlex.split(self.run):
            raise ValueError("run is empty")

    def argv(self, values: Mapping[str, str]) -> list[str]:
        """Each `{name}` is filled in after splitting, so that a value stays one word."""
        program, *arguments = (
            re.sub(r"\{(\w+)\}", lambda field: values.get(field[1], field[0]), word)
            for word in shlex.split(self.run)
        )
        ourselves = [sys.executable, "-u", "-m", "rocforge"]
        return [*(ourselves if program == "rocforge" else [program]), *arguments]


class Pipeline(Struct):
    steps: list[Job]
    schema: int = FORMAT

    def __post_init__(self) -> None:
        documents.check_format(self.schema, FORMAT)
        if len({job.name for job in self.steps}) < len(self.steps):
            raise ValueError("two steps have the same name")

    def select(
        self, only: Collection[str] = (), skip: Collection[str] = (), require: Collection[str] = ()
    ) -> list[Job]:
        names = [job.name for job in self.steps]
        for name in (name for name in (*only, *skip, *require) if name not in names):
            raise UsageError(f"the pipeline has no step {name}", suggest(name, names))
        wanted = {*(only or (job.name for job in self.steps if job.default)), *require}
        if chosen := [job for job in self.steps if job.name in wanted and job.name not in skip]:
            return chosen
        raise UsageError("no step is left to run", "skip fewer of them")
