"""Cold, idle and incremental builds, starting from an empty store."""

import dataclasses
from pathlib import Path

from rocforge.devtools.bench import changes, measuring, released
from rocforge.devtools.bench.measuring import Measurement
from rocforge.store.forge import Forge

_COLD = "cold build-llvm"
_IDLE_RUNS = 5


def measure(forge: Forge) -> list[Measurement]:
    with forge.store.scratch() as scratch:

        def run(name: str, *arguments: str | Path) -> Measurement:
            return measuring.run(forge, name, scratch, *arguments)[0]

        cold = run(_COLD, "build-llvm")
        dialect = run("cold build-dialect", "build-dialect")
        smoke = run("smoke once built", "smoke", "--device", "emulator")
        parts = [cold, dialect, smoke]
        cold_smoke = Measurement(
            "cold smoke (their sum)",
            sum(part.cpu_seconds for part in parts),
            sum(part.wall_seconds for part in parts),
            max(part.peak_bytes for part in parts),
        )
        idle = [run("idle build-llvm", "build-llvm") for _ in range(_IDLE_RUNS)]
        median_idle = sorted(idle, key=lambda m: m.wall_seconds)[_IDLE_RUNS // 2]
        edits = changes.measure(forge, scratch)
    return [*parts, cold_smoke, median_idle, *edits, *_first_release(forge, cold)]


def _first_release(forge: Forge, cold: Measurement) -> list[Measurement]:
    """Its overlay reached MLIR alone, and had no fixes for gfx1250."""
    with forge.store.scratch() as scratch:
        if not (tree := released.unpack(forge, scratch)):
            return []
        (home := scratch / "home").mkdir()
        name, env = f"{_COLD} of {released.NAME}", {"PYTHONPATH": str(tree / "src")}
        then, _ = measuring.run(forge, name, home, "build-llvm", env=env)
    figure = f"today's takes {cold.cpu_seconds / then.cpu_seconds:.2f} times as much"
    return [dataclasses.replace(then, figure=figure)]
