"""Runs rocforge's own commands in its images. One that fails raises `ContainerFailed`."""

import contextlib
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rocforge import containers
from rocforge.containers import container, jobs, mounts, prepared
from rocforge.containers.engine import Engine
from rocforge.containers.images import Images
from rocforge.containers.needs import Needs
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.toolchain import Toolchain

if TYPE_CHECKING:
    from rocforge.devices.topology import Gpu

_INSIDE = "rocforge.tasks.inside"


class Commands(contextlib.ExitStack):
    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        super().__init__()
        self._forge, self._recipe = forge, recipe
        self._engine = self.enter_context(Engine())
        self.images = Images(forge, self._engine)

    def build(
        self, arguments: Sequence[str], reads: Sequence[Path] = (), writes: Sequence[Path] = ()
    ) -> None:
        job = self._building(["rocforge", *arguments])
        job.mounts.read(*(path for path in reads if mounts.is_mountable(path)))
        for folder in writes:
            folder.mkdir(parents=True, exist_ok=True)
        job.mounts.write(*writes)
        container.check(self._forge, self._engine, job)

    def prepare(self, everything: bool = True) -> dict[str, str]:
        """Builds what is missing of `toolchain` and `dialect`, or just gets an `objdump`."""
        settings = self._forge.settings
        flags = [f"--recipe={self._recipe.path}", f"--jobs={settings.jobs}"]
        flags += ["--locked"] if settings.locked else []

        def ask(step: str) -> str:
            job = self._building([_INSIDE, step, *flags])
            return container.output_of(self._forge, self._engine, job)

        if not everything:
            return dict(json.loads(ask("disassembler")))
        image = self.images.stage("builder")
        return prepared.tools(self._forge, self._recipe, image, lambda: ask("build"))

    def run_lit_tests(self) -> None:
        job = self._building([_INSIDE, "lit", f"--recipe={self._recipe.path}"])
        container.check(self._forge, self._engine, job)

    def run_kernels(self, arguments: Sequence[str], tools: dict[str, str], needs: Needs) -> None:
        """`tools` is what `prepare` returned."""
        job = self._kernels(["rocforge", *arguments], needs.gpus)
        job = dataclasses.replace(
            job,
            environment={**job.environment, containers.TOOLS: json.dumps(tools)},
            seconds=container.DEFAULT_SECONDS + needs.launch_seconds,
        )
        with mounts.placeholders(needs.writes):
            job.mounts.read(*needs.reads)
            job.mounts.write(*needs.writes)
            container.check(self._forge, self._engine, job)

    def gpu_problem(self, gpus: Sequence["Gpu"]) -> str:
        """Why the image's HIP cannot drive these GPUs, found by trying. Empty if it can."""
        for gpu in gpus:
            gpu.require_access()
            job = self._kernels([_INSIDE, "probe-gpu", f"--bus={gpu.bus}"], [gpu])
            if problem := container.output_of(self._forge, self._engine, job).strip():
                return f"the image's HIP cannot drive the {gpu.chip} ({problem})"
        return ""

    def dev_image(self, fresh: bool = False) -> str:
        tools = self.prepare()
        toolchain = Toolchain(Path(tools["toolchain"]))
        return self.images.dev(self._recipe.name, toolchain, Path(tools["dialect"]), fresh)

    def shell(self, argv: Sequence[str], gpus: Sequence["Gpu"]) -> int:
        job = jobs.shell(self._forge, self.dev_image(), argv or ["bash"], self._recipe)
        return container.run(self._forge, self._engine, _with_gpus(job, gpus))

    def _building(self, command: Sequence[str]) -> container.Job:
        image = self.images.stage("builder")
        return jobs.building(self._forge, image, ["python", "-m", *command], self._recipe)

    def _kernels(self, command: Sequence[str], gpus: Sequence["Gpu"]) -> container.Job:
        image = self.images.stage("runtime")
        job = jobs.kernels(self._forge, image, ["python", "-m", *command], self._recipe)
        return _with_gpus(job, gpus)


def _with_gpus(job: container.Job, gpus: Sequence["Gpu"]) -> container.Job:
    devices = {inside: file for gpu in gpus for inside, file in gpu.device_files.items()}
    return dataclasses.replace(job, devices=devices)
