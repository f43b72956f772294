"""A pipeline: commands that run in order, as a YAML file lists them."""

import re
import shlex
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from rocforge.core import documents
from rocforge.core.errors import UsageError, suggest
from rocforge.inputs.project import Project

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
        if unknown := [name for name in (*only, *skip, *require) if name not in names]:
            raise UsageError(f"the pipeline has no step {unknown[0]}", suggest(unknown[0], names))
        wanted = {*(only or (job.name for job in self.steps if job.default)), *require}
        if chosen := [job for job in self.steps if job.name in wanted and job.name not in skip]:
            return chosen
        raise UsageError("no step is left to run", "skip fewer of them")


def load(file: str = "") -> Pipeline:
    """Reads this pipeline, or else the project's, or else rocforge's own."""
    usual = [folder / "pipeline.yaml" for folder in Project.here().search_path("ci")]
    found = [Path(file).expanduser()] if file else [path for path in usual if path.is_file()]
    if not found:
        raise UsageError("there is no ci/pipeline.yaml", "write one, or name one with --file")
    return documents.load(found[0], Pipeline)
