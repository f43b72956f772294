"""The emulator's speed and memory, on launches whose results are checked."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rocforge.bases.debian.base import DebianBase
from rocforge.devtools.bench import measuring
from rocforge.devtools.bench.measuring import Measurement
from rocforge.gpu.launch import DEFAULT_CHIP, Array
from rocforge.inputs import recipes
from rocforge.store.forge import Forge

_KERNELS = Path(__file__).with_name("kernels.cl")


def measure(forge: Forge) -> list[Measurement]:
    clang = DebianBase.resolve(forge, recipes.load_bundled()).materialise(forge).tool("clang")
    with forge.store.scratch() as folder:
        with forge.step("Compile the benchmark's kernels") as step:
            target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={DEFAULT_CHIP}", "-nogpulib"]
            step.run([clang, *target, "-cl-std=CL2.0", "-O2", _KERNELS, "-o", folder / "code"])
        launcher = _Launcher(forge, folder)
        return [*_mix(launcher), _gemm(launcher), *_copies(launcher)]


class _Launcher:
    def __init__(self, forge: Forge, folder: Path) -> None:
        self._forge = forge
        self._folder = folder

    def run(
        self, name: str, goal: str, launch: dict[str, object], arrays: list[Array], **placing: int
    ) -> tuple[Measurement, dict[str, Any]]:
        """The last array is the expected output. Also returns the kernel's line of the report."""
        for number, array in enumerate([*arrays, np.zeros_like(arrays[-1])]):
            np.save(self._folder / f"{number}.npy", array)
        inputs = [{"buffer": f"{number}.npy", **placing} for number in range(len(arrays) - 1)]
        output = {"buffer": f"{len(arrays)}.npy", "expect": f"{len(inputs)}.npy", **placing}
        file = self._folder / "launch.yaml"
        file.write_text(json.dumps({"code_object": "code", "args": [*inputs, output], **launch}))
        command = ["launch", str(file), "--device=emulator", "--json"]
        measured, report = measuring.run(
            self._forge, name, goal, self._forge.settings.home, *command
        )
        return measured, json.loads(report)["kernels"][0]


def _mix(launcher: _Launcher) -> list[Measurement]:
    table = np.random.default_rng(1).integers(0, 2**32, 256, np.uint32)

    def run(name: str, goal: str, grid: int) -> tuple[Measurement, dict[str, Any]]:
        state = np.arange(grid * 128, dtype=np.uint32)
        for turn in range(50):
            state = (state * np.uint32(1664525) + table[state % 256])[np.arange(state.size) ^ 33]
            scaled = ((state >> 20) * 0.75 + 3).astype(np.uint32)
            state ^= scaled + np.where(state & 1, np.uint32(turn), state >> 7)
        return launcher.run(
            name, goal, {"kernel": "mix", "grid": grid, "block": 128}, [table, state]
        )

    small, small_report = run("instruction mix", "100,000 a second", 40)
    large, large_report = run("ten times the grid", "about 10", 400)
    rate = small_report["instructions"] / small_report["seconds"]
    growth = large_report["seconds"] / small_report["seconds"]
    return [
        replace(small, figure=f"{rate:,.0f} wave-instructions a second"),
        replace(large, figure=f"{growth:.1f} times as long"),
    ]


def _gemm(launcher: _Launcher) -> Measurement:
    a, b = np.random.default_rng(1).integers(-4, 5, (2, 256, 256)).astype(np.float16)
    launch = {"kernel": "gemm", "grid": 16, "block": 512}
    product = a.astype(np.float32) @ b.T
    return launcher.run("256x256x256 WMMA GEMM", "5 s, 500 MB", launch, [a, b, product])[0]


def _copies(launcher: _Launcher) -> list[Measurement]:
    data = np.random.default_rng(1).integers(0, 2**16, (2048, 4096), np.uint16)
    launch = {"kernel": "copy", "grid": 256, "block": 32}
    plain, report = launcher.run("TDM copy of 16 MiB", "", launch, [data, data])
    across, _ = launcher.run(
        "the same across 4 GiB", "no more memory", launch, [data, data], straddle_4gib=5_000_000
    )
    rate = data.size / report["seconds"] / 1e6
    return [replace(plain, figure=f"{rate:.0f} million elements a second"), across]
