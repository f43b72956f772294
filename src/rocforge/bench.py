"""Measures rocforge as a user meets it: whole commands, starting from an empty store."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rocforge import recipes
from rocforge.forge import Forge

_IDLE_RUNS = 5
_ONE_LINE_CHANGE = """\
--- a/mlir/lib/Conversion/GPUToROCDL/LowerGpuOpsToROCDLOps.cpp
+++ b/mlir/lib/Conversion/GPUToROCDL/LowerGpuOpsToROCDLOps.cpp
@@ -100,3 +100,3 @@
   // A bound of 0 would make the range empty, which LLVM does not allow.
-  if (upper.value_or(0) != 0) {
+  if (upper.value_or(0) > 1) {
     auto range = rewriter.getAttr<LLVM::ConstantRangeAttr>(
"""


@dataclass(frozen=True)
class Measurement:
    name: str
    goal: str
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int


def measure(forge: Forge) -> list[Measurement]:
    with forge.store.scratch() as scratch:

        def run(name: str, goal: str, *arguments: str | Path) -> Measurement:
            settings = {
                "ROCFORGE_HOME": str(scratch),
                "ROCFORGE_DEBIAN_MIRROR": forge.settings.debian_mirror,
            }
            with forge.step(f"Measure {name}") as step:
                start = time.monotonic()
                # Away from the working directory, whose own recipes would hide the bundled ones.
                result = step.run(
                    [sys.executable, "-m", "rocforge", *arguments], cwd=scratch, env=settings
                )
                wall = time.monotonic() - start
            return Measurement(name, goal, result.cpu_seconds, wall, result.peak_bytes)

        cold = run("cold build-llvm", "450 CPU-seconds, 2500 MB", "build-llvm")
        rest = run("smoke after it", "", "smoke", "--device", "emulator")
        cold_smoke = Measurement(
            "cold smoke (their sum)",
            "480 s",
            cold.cpu_seconds + rest.cpu_seconds,
            cold.wall_seconds + rest.wall_seconds,
            max(cold.peak_bytes, rest.peak_bytes),
        )
        idle = [run("idle build-llvm", "0.5 s", "build-llvm") for _ in range(_IDLE_RUNS)]
        median_idle = sorted(idle, key=lambda m: m.wall_seconds)[_IDLE_RUNS // 2]
        edit = run(
            "one-line change", "45 s", "build-llvm", "--recipe", write_edited_recipe(scratch)
        )
    return [cold, rest, cold_smoke, median_idle, edit]


def write_edited_recipe(folder: Path) -> Path:
    """The default recipe, with one line of the dimension lowering changed."""
    (folder / "edit.patch").write_text(_ONE_LINE_CHANGE)
    stack = ", ".join([*recipes.load().spec.patches, "edit.patch"])
    recipe = folder / "edited.yaml"
    recipe.write_text(f"extends: {recipes.DEFAULT}\npatches: [{stack}]\n")
    return recipe
