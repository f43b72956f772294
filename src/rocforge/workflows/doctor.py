"""Checks what rocforge depends on, and tells what it would choose here."""

import os
import platform
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from rocforge.containers import runtime
from rocforge.containers.engine import Engine
from rocforge.core import hip, host
from rocforge.core.errors import RocforgeError
from rocforge.devices import visibility
from rocforge.devices.choice import hip_problem
from rocforge.devices.topology import Gpu
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import entries
from rocforge.store.forge import Forge
from rocforge.toolchain.layers import rocm
from rocforge.toolchain.plan import mode_of
from rocforge.workflows import preview

_DISK_BYTES = 5_000_000_000

Status = Literal["ok", "note", "problem"]


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    status: Status = "ok"
    hint: str = ""


def examine(forge: Forge, recipe: Recipe, thorough: bool = False) -> list[Finding]:
    examination = _Examination(forge, recipe, thorough)
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "host": examination.system,
        "memory": examination.memory,
        "disk": examination.disk,
        "store": examination.store,
        "rocm": examination.rocm,
        "engine": examination.engine,
        "runtime": examination.runtime,
        "build": examination.build,
        "device": examination.device,
    }
    findings: list[Finding] = []
    for topic, check in checks.items():
        try:
            findings.extend(check())
        except RocforgeError as error:
            findings.append(Finding(topic, str(error), "problem", error.hint))
    return findings


class _Examination:
    def __init__(self, forge: Forge, recipe: Recipe, thorough: bool) -> None:
        self._forge = forge
        self._recipe = recipe
        self._thorough = thorough
        self._engine_problem = runtime.engine_problem()
        self._obstacle = runtime.find_obstacle(forge, lambda: recipe)

    def system(self) -> Iterator[Finding]:
        library = " ".join(platform.libc_ver()).strip() or "not glibc"
        yield Finding(
            "host", f"{platform.machine()}, {library}, Python {platform.python_version()}"
        )
        if not self._obstacle:  # a container would bring its own
            for program in (name for name in ("git", "tar") if not shutil.which(name)):
                yield Finding("host", f"{program} is missing", "problem", f"install {program}")
            if not host.has_c_headers():
                text = "the C library's headers are missing"
                yield Finding("host", text, "problem", host.C_HEADERS_HINT)

    def memory(self) -> Iterator[Finding]:
        text = f"{host.memory() / 1e9:.1f} GB and {host.cores()} cores"
        if host.memory() < host.BYTES_PER_JOB:
            yield Finding("memory", text, "problem", "one compilation takes up to 3 GB")
        else:
            yield Finding("memory", f"{text}: {self._forge.settings.jobs} compilers at once")

    def disk(self) -> Iterator[Finding]:
        home = self._forge.settings.home
        folder = next(
            path for path in (self._forge.store.root, home, *home.parents) if path.exists()
        )
        free = shutil.disk_usage(folder).free
        text, elsewhere = f"{free / 1e9:.1f} GB free for {home}", "or set ROCFORGE_HOME"
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            yield Finding(
                "disk", f"{folder} cannot be written", "problem", f"allow it, {elsewhere}"
            )
        elif free < _DISK_BYTES:
            yield Finding("disk", text, "note", f"a first build takes 5 GB: free some, {elsewhere}")
        else:
            yield Finding("disk", text)

    def store(self) -> Iterator[Finding]:
        damaged = entries.verify(self._forge.store, self._thorough)
        for entry, damage in damaged.items():
            hint = "the next run that needs it replaces it"
            yield Finding("store", f"{entry} is damaged: {damage}", "problem", hint)
        if not damaged:
            yield Finding("store", "no damage found")

    def rocm(self) -> Iterator[Finding]:
        settings, chip = self._forge.settings, self._recipe.spec.rocm.chip
        name, found = rocm.platform(settings, self._recipe), hip.find(settings)
        if not found:
            yield Finding("rocm", "none found: Debian's HIP and device libraries serve", "note")
            return
        yield Finding("rocm", f"{found.library}, HIP_PLATFORM={name}")
        if not hip.device_libraries(settings, chip):
            yield Finding("rocm", f"it has no device libraries for {chip}: Debian's serve", "note")

    def engine(self) -> Iterator[Finding]:
        if self._engine_problem:
            yield Finding("engine", self._engine_problem, "note")
            return
        with Engine() as engine:
            kind = "a rootless one" if engine.is_rootless else "one"
            yield Finding("engine", f"{kind} answers at {engine.endpoint}")
            gpu = self._gpu()
            if gpu and gpu.is_accessible and (problem := engine.access_problem(gpu)):
                # Where the host can do the work, `auto` keeps the GPU's kernels there.
                status: Status = "problem" if self._obstacle else "note"
                yield Finding("engine", str(problem), status, problem.hint)

    def runtime(self) -> Iterator[Finding]:
        chosen = runtime.decide("auto", self._obstacle, lambda: self._engine_problem)
        yield Finding("runtime", f"{chosen.name}, as {chosen.reason}")

    def build(self) -> Iterator[Finding]:
        text = mode_of(self._recipe)
        if not self._obstacle:  # a container's toolchain has another key
            is_built = preview.stages(self._forge, self._recipe)[-1].is_stored
            text += "; built" if is_built else "; not built yet"
        yield Finding("build", text)

    def device(self) -> Iterator[Finding]:
        chip = self._recipe.spec.rocm.chip
        if not (gpu := self._gpu()):
            chips = ", ".join(other.chip for other in visibility.allowed())
            others = f", only {chips}" if chips else ""
            yield Finding("device", f"the emulator, as {visibility.why_none(chip)}{others}")
            return
        gpu.require_access()
        if problem := hip_problem(self._forge.settings, gpu.bus):
            hint = "set ROCM_PATH to a ROCm that knows it, or use --device emulator"
            yield Finding("device", f"HIP cannot use the {chip}: {problem}", "problem", hint)
        else:
            yield Finding("device", f"the {chip} at {gpu.bus}, through HIP")

    def _gpu(self) -> Gpu | None:
        """The one that the recipe's kernels would run on."""
        matching = [gpu for gpu in visibility.allowed() if gpu.chip == self._recipe.spec.rocm.chip]
        return max(matching, key=lambda gpu: gpu.is_accessible, default=None)
