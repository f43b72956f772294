"""Runs rocforge's own commands in its images. One that fails raises `ContainerFailed`."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rocforge.bases.prefix import Toolchain
from rocforge.containers import cache_access, container, context, inside, jobs, mounts
from rocforge.containers.engine import Engine
from rocforge.containers.images import Images
from rocforge.containers.runtime import Needs
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain import links, plan

if TYPE_CHECKING:
    from rocforge.devices.topology import Gpu

_INSIDE = "rocforge.tasks.in_container"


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
        if arguments[0] == "cache.push":
            job = cache_access.with_signing_key(job, self._forge.settings)
        job.mounts.read(*(path for path in reads if mounts.is_mountable(path)))
        for folder in writes:
            folder.mkdir(parents=True, exist_ok=True)
        job.mounts.write(*writes)
        container.check(self._forge, self._engine, job)

    def prepare(self, everything: bool = True) -> dict[str, str]:
        """Gets `objdump` and `core`, and with `everything` builds `toolchain` and `dialect`."""
        settings = self._forge.settings
        flags = [f"--recipe={self._recipe.path}", f"--jobs={settings.jobs}"]
        flags += ["--locked"] if settings.locked else []

        def ask(step: str) -> str:
            job = self._building([_INSIDE, step, *flags])
            return container.output_of(self._forge, self._engine, job)

        if not everything:
            return dict(json.loads(ask("emulator")))
        image = self.images.stage("builder")
        return prepared_tools(self._forge, self._recipe, image, lambda: ask("build"))

    def run_lit_tests(self) -> None:
        job = self._building([_INSIDE, "lit", f"--recipe={self._recipe.path}"])
        container.check(self._forge, self._engine, job)

    def run_kernels(self, arguments: Sequence[str], tools: dict[str, str], needs: Needs) -> None:
        """`tools` is what `prepare` returned."""
        job = self._kernels(["rocforge", *arguments], needs.gpus)
        environment = {**job.environment, inside.TOOLS: json.dumps(tools)}
        if needs.uses_hip and not needs.gpus:  # a launcher brings a GPU, which must stay visible
            environment.pop("HIP_VISIBLE_DEVICES", None)
        job = dataclasses.replace(
            job,
            environment=environment,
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
            if obstacle := self._engine.access_problem(gpu):
                return f"{obstacle}; see `rocforge doctor`"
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
        return container.run(self._forge, self._engine, with_gpus(job, gpus))

    def run_for_user(self, arguments: Sequence[str], needs: Needs) -> int:
        """Runs a command of rocforge that runs one of the user's, and returns its exit code."""
        job = self._building(["rocforge", *arguments])
        job.mounts.enter(Path.cwd(), writable=True)
        with mounts.placeholders(needs.writes):
            job.mounts.read(*filter(mounts.is_mountable, needs.reads))
            job.mounts.write(*needs.writes)
            job = dataclasses.replace(job, seconds=None, interactive=True)
            return container.run(self._forge, self._engine, job)

    def _building(self, command: Sequence[str]) -> container.Job:
        image = self.images.stage("builder")
        return jobs.building(self._forge, image, ["python", "-m", *command], self._recipe)

    def _kernels(self, command: Sequence[str], gpus: Sequence["Gpu"]) -> container.Job:
        image = self.images.stage("runtime")
        job = jobs.kernels(self._forge, image, ["python", "-m", *command], self._recipe)
        return with_gpus(job, gpus)


def with_gpus(job: container.Job, gpus: Sequence["Gpu"]) -> container.Job:
    from rocforge.devices import visibility  # it imports numpy, which a build does without

    devices = {inside: file for gpu in gpus for inside, file in gpu.device_files.items()}
    environment = {**job.environment, **visibility.in_container(gpus)}
    return dataclasses.replace(job, devices=devices, environment=environment)


def prepared_tools(
    forge: Forge, recipe: Recipe, image: str, build: Callable[[], str]
) -> dict[str, str]:
    """The toolchain's and the dialect's folders. `build` makes them, and answers in JSON.

    Its answer is remembered, so that a run with nothing to build need not start the builder.
    """
    if not (key := _prepared_key(forge, recipe, image)):
        return dict(json.loads(build()))
    store, record = forge.store, forge.store.path(Kind.PREPARED, key)
    found: dict[str, str] = json.loads(record.read_text()) if record.exists() else {}
    parts = {
        "toolchain": (Kind.TOOLCHAINS, links.to_toolchain(recipe)),
        "dialect": (Kind.DIALECTS, links.to_project(recipe)),
    }
    has_core = "core" in found and store.has(Kind.CORES, Path(found["core"]).parent.name)
    if has_core and all(
        store.has(kind, Path(found[name]).name) for name, (kind, _) in parts.items()
    ):
        for name, (_, link) in parts.items():  # as a build would have
            store.link(*link, Path(found[name]))
        return found
    answer = build()
    if _prepared_key(forge, recipe, image) == key:  # nothing was edited meanwhile
        with store.scratch() as scratch:
            (scratch / key).write_text(answer)
            (scratch / key).replace(store.folder(Kind.PREPARED) / key)
    return dict(json.loads(answer))


def _prepared_key(forge: Forge, recipe: Recipe, image: str) -> str:
    """Covers all that the builder reads. Empty where only the builder can tell what changed."""
    settings = forge.settings
    if settings.toolchain or not (planned := plan.portable_key(recipe)):
        return ""
    passed_on = [settings.home, settings.hip_platform, settings.locked]
    return key_of(planned, image, context.own_digest(), passed_on)
