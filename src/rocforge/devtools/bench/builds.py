"""Cold, idle and incremental builds, starting from an empty store."""

from pathlib import Path

from rocforge.devtools.bench import measuring
from rocforge.devtools.bench.measuring import Measurement
from rocforge.inputs import recipes
from rocforge.store.forge import Forge

COLD = "cold build-llvm"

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


def measure(forge: Forge) -> list[Measurement]:
    with forge.store.scratch() as scratch:

        def run(name: str, goal: str, *arguments: str | Path) -> Measurement:
            return measuring.run(forge, name, goal, scratch, *arguments)[0]

        cold = cold_build(forge, scratch)
        dialect = run("cold build-dialect", "about 180 s", "build-dialect")
        smoke = run("smoke once built", "20 s", "smoke", "--device", "emulator")
        parts = [cold, dialect, smoke]
        cold_smoke = Measurement(
            "cold smoke (their sum)",
            sum(part.cpu_seconds for part in parts),
            sum(part.wall_seconds for part in parts),
            max(part.peak_bytes for part in parts),
            goal="480 s",
        )
        idle = [run("idle build-llvm", "0.5 s", "build-llvm") for _ in range(_IDLE_RUNS)]
        median_idle = sorted(idle, key=lambda m: m.wall_seconds)[_IDLE_RUNS // 2]
        edit = run(
            "one-line change", "45 s", "build-llvm", "--recipe", write_edited_recipe(scratch)
        )
    return [*parts, cold_smoke, median_idle, edit]


def cold_build(forge: Forge, empty_home: Path) -> Measurement:
    return measuring.run(forge, COLD, "450 CPU-seconds, 2500 MB", empty_home, "build-llvm")[0]


def write_edited_recipe(folder: Path) -> Path:
    """The default recipe, with one line of the dimension lowering changed."""
    (folder / "edit.patch").write_text(_ONE_LINE_CHANGE)
    stack = ", ".join([*recipes.load().spec.patches, "edit.patch"])
    recipe = folder / "edited.yaml"
    recipe.write_text(f"extends: {recipes.DEFAULT}\npatches: [{stack}]\n")
    return recipe
