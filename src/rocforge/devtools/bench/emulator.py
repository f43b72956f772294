"""The emulator's speed and memory, against the released version and Triton's interpreter.

A ratio is of the CPU time that one more workgroup takes, and so leaves out decoding.
"""

import importlib.util
import json
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rocforge.core import process
from rocforge.core.errors import BuildError
from rocforge.devtools.bench import released
from rocforge.devtools.bench.measuring import Measurement
from rocforge.emulator.options import Options
from rocforge.emulator.session import Session
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.geometry import Geometry
from rocforge.gpu.launch import DEFAULT_CHIP, Array
from rocforge.inputs import recipes
from rocforge.store.forge import Forge
from rocforge.toolchain.build import build
from rocforge.workflows.tools import for_emulating

_HERE = Path(__file__).parent


@dataclass
class _Job:
    """The last array of `args` is the expected output. `sample` is the grid for slow rivals."""

    name: str
    kernel: str
    grid: int
    block: int
    args: list[Array | int]
    sample: int = 0
    is_triton: bool = False
    saved: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Timing:
    """`cpu` and `wall` are seconds for each workgroup."""

    cpu: float
    wall: float
    peak_bytes: int


def measure(forge: Forge) -> list[Measurement]:
    clang = build(forge, recipes.load_bundled()).tool("clang")
    with forge.store.scratch() as folder:
        with forge.step("Compile the benchmark's kernels") as step:
            target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={DEFAULT_CHIP}", "-nogpulib"]
            source = _HERE / "kernels.cl"
            step.run([clang, *target, "-cl-std=CL2.0", "-O2", source, "-o", folder / "code"])
        bench = _Bench(forge, folder)
        jobs = [_mix(4000)]
        if importlib.util.find_spec("triton"):
            jobs += [_softmax(), _matmul()]
        else:
            forge.reporter.note("Without Triton, its softmax and matmul are left out")
        rows = [row for job in jobs for row in bench.compare(job)]
        rows += [bench.two_cores(jobs[0]), bench.further_launch(), bench.growth()]
        return [*rows, bench.memory(_copy(256)), bench.memory(_copy(2560))]


class _Bench:
    def __init__(self, forge: Forge, folder: Path) -> None:
        self._forge, self._folder = forge, folder
        self._tools = for_emulating(forge, recipes.load_bundled())
        self._released = released.unpack(forge, folder)

    def compare(self, job: _Job) -> list[Measurement]:
        ours = self._time(job, job.grid)
        rivals = {}
        if self._released:
            rivals[released.NAME] = self._time(job, job.sample, self._released)
        if job.is_triton and importlib.util.find_spec("torch"):
            rivals["Triton's interpreter"] = self._time(job, 4 * job.sample, interprets=True)
        return [
            Measurement(
                f"{job.name}, against {name}",
                ours.cpu * job.grid,
                figure=f"{theirs.cpu / ours.cpu:.0f} times as fast",
            )
            for name, theirs in rivals.items()
        ] or [Measurement(job.name, ours.cpu * job.grid)]

    def two_cores(self, job: _Job) -> Measurement:
        one, two = (self._time(job, job.grid, cores=cores) for cores in (1, 2))
        figure = f"{one.wall / two.wall:.2f} times as fast as one"
        seconds = two.cpu * job.grid, two.wall * job.grid
        return Measurement(f"{job.name} on two cores", *seconds, figure=figure)

    def further_launch(self, count: int = 200) -> Measurement:
        session = Session(self._tools)
        module = session.load(CodeObject((self._folder / "code").read_bytes()))
        args = [session.allocate(name, 1024)[0].to_bytes(8, "little") for name in ("in", "out")]
        launch = module, "mix", Geometry((1, 1, 1), (128, 1, 1)), args, Options()
        session.launch(*launch)
        start = time.process_time()
        for _ in range(count):
            session.launch(*launch)
        seconds = time.process_time() - start
        figure = f"{1000 * seconds / count:.2f} ms each"
        return Measurement("further launches of a module", seconds, figure=figure)

    def growth(self) -> Measurement:
        small, large = (self._time(job, job.grid) for job in (_mix(800), _mix(8000)))
        figure = f"{10 * large.cpu / small.cpu:.1f} times as long"
        name = "instruction mix, at ten times the size"
        return Measurement(name, large.cpu * 8000, figure=figure)

    def memory(self, job: _Job) -> Measurement:
        """The buffers are there twice, as `rocforge.launch` works on copies."""
        timing, size = self._time(job, job.grid), sum(np.asarray(arg).nbytes for arg in job.args)
        name = f"{job.name} of {size >> 21} MiB"
        return Measurement(name, 0, 0, timing.peak_bytes)

    def _time(
        self,
        job: _Job,
        grid: int,
        tree: Path | None = None,
        cores: int = 1,
        interprets: bool = False,
    ) -> _Timing:
        """The first launch loads all that is needed, and the second shows what decoding costs."""
        file = self._save(job, grids=[1, 1, grid], cores=cores)
        env = {"ROCFORGE_HOME": str(self._forge.settings.home)}
        env |= {"PYTHONPATH": str(tree / "src")} if tree else {}
        script: list[str | Path] = [_HERE / "timed_launch.py"]
        if interprets:
            script, env = [_HERE / "triton_kernels.py", "interpret"], {"TRITON_INTERPRET": "1"}
        with self._forge.step(f"Measure {job.name}") as step:
            result = step.run([sys.executable, *script, file], cwd=self._folder, env=env)
        answer = json.loads(result.stdout)
        if grid == job.grid and not answer["is_right"]:
            raise BuildError(f"the emulator gave wrong results for {job.name}")
        _, one, whole = np.array(answer["seconds"])
        cpu, wall = (whole - one) / (grid - 1)
        return _Timing(cpu, wall, answer.get("peak", 0))

    def _save(self, job: _Job, **more: object) -> Path:
        file = self._folder / "job.json"
        if not job.saved:
            arrays = [n for n, arg in enumerate(job.args) if not isinstance(arg, int)]
            args: list[object] = list(job.args)
            for n in arrays:
                args[n] = str(self._folder / f"{job.kernel}{n}.npy")
                np.save(str(args[n]), job.args[n] * (n != arrays[-1]))
            np.save(expect := self._folder / f"{job.kernel}.npy", job.args[arrays[-1]])
            code = self._folder / (job.kernel if job.is_triton else "code")
            job.saved = {"code": str(code), "kernel": job.kernel, "block": job.block, "lds": 0}
            # Triton adds two pointers to scratch memory, which these kernels do not use.
            job.saved |= {"args": args + [0, 0] * job.is_triton, "expect": str(expect)}
            if job.is_triton:
                file.write_text(json.dumps(job.saved))
                command = [sys.executable, str(_HERE / "triton_kernels.py"), "compile", str(file)]
                compiled = process.run(command, env={"TRITON_HOME": str(self._folder)})
                job.saved["lds"] = int(compiled.stdout)
        file.write_text(json.dumps(job.saved | more))
        return file


def _mix(grid: int) -> _Job:
    table = np.random.default_rng(1).integers(0, 2**32, 256, np.uint32)
    state = np.arange(grid * 128, dtype=np.uint32)
    partners = np.arange(state.size) ^ 33
    for turn in range(50):
        state = (state * np.uint32(1664525) + table[state % 256])[partners]
        scaled = ((state >> 20) * 0.75 + 3).astype(np.uint32)
        state ^= scaled + np.where(state & 1, np.uint32(turn), state >> 7)
    return _Job("instruction mix", "mix", grid, 128, [table, state], sample=40)


def _softmax(rows: int = 8000, columns: int = 1008) -> _Job:
    data = np.random.default_rng(1).normal(size=(rows, columns)).astype(np.float32)
    powers = np.exp(data.astype(np.float64))
    expected = (powers / powers.sum(axis=1, keepdims=True)).astype(np.float32)
    return _Job("Triton's softmax", "softmax", rows, 128, [data, expected, columns], 100, True)


def _matmul(size: int = 1024) -> _Job:
    a, b = np.random.default_rng(1).integers(-4, 5, (2, size, size)).astype(np.float16)
    product = a.astype(np.float32) @ b.astype(np.float32)
    grid = (size // 64) ** 2
    return _Job("Triton's f16 matmul", "matmul", grid, 128, [a, b, product, size], 32, True)


def _copy(grid: int) -> _Job:
    data = np.random.default_rng(1).integers(0, 2**16, (grid * 8, 4096), np.uint16)
    return _Job("TDM copy", "copy", grid, 32, [data, data])
