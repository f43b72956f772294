"""What a one-line change costs, against compiling just the file that it is in."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from rocforge.core.cmake import CLANG_ENVIRONMENT
from rocforge.devtools.bench import measuring
from rocforge.devtools.bench.measuring import Measurement
from rocforge.inputs import recipes
from rocforge.store.forge import Forge
from rocforge.toolchain.overlay.comparing import compared
from rocforge.toolchain.overlay.compiler import Compiler
from rocforge.toolchain.plan import resolve_binaries
from rocforge.toolchain.source.builder import SourceBuild


@dataclass(frozen=True)
class Change:
    place: str
    file: str
    hunk: str

    def write_recipe(self, folder: Path) -> Path:
        """The default recipe, with this change as one more patch."""
        (folder / "edit.patch").write_text(f"--- a/{self.file}\n+++ b/{self.file}\n{self.hunk}")
        stack = ", ".join([*map(str, recipes.load_bundled().spec.patches), "edit.patch"])
        recipe = folder / "edited.yaml"
        recipe.write_text(f"extends: {recipes.DEFAULT}\npatches: [{stack}]\n")
        return recipe


IN_MLIR = Change(
    "MLIR",
    "mlir/lib/Conversion/GPUToROCDL/LowerGpuOpsToROCDLOps.cpp",
    """@@ -100,3 +100,3 @@
   // A bound of 0 would make the range empty, which LLVM does not allow.
-  if (upper.value_or(0) != 0) {
+  if (upper.value_or(0) > 1) {
     auto range = rewriter.getAttr<LLVM::ConstantRangeAttr>(
""",
)
IN_THE_BACK_END = Change(
    "the back end",
    "llvm/lib/Target/AMDGPU/SIInsertWaitcnts.cpp",
    """@@ -955,3 +955,3 @@
   StringRef getPassName() const override {
-    return "SI insert wait instructions";
+    return "Insert the waits";
   }
""",
)


def measure(forge: Forge, home: Path) -> list[Measurement]:
    """`home` has the default toolchain, built there, and nothing that these changes made."""
    results = []
    with forge.store.scratch() as scratch:
        cache = {"ROCFORGE_CACHE": str(scratch / "cache")}
        measuring.run(forge, "the push", home, "cache.push", env=cache)
        for change in (IN_MLIR, IN_THE_BACK_END):
            (other := scratch / change.place).mkdir()
            command = ["build-llvm", "--recipe", str(change.write_recipe(other))]
            here, _ = measuring.run(forge, f"a line of {change.place}", home, *command)
            measuring.run(forge, "the pull", other, "build-llvm", env=cache)
            name = f"{here.name}, first after a pull"
            there, _ = measuring.run(forge, name, other, *command, env=cache)
            alone = _compile_alone(forge, home, change.file)
            for each in (here, there):
                figure = f"{each.cpu_seconds / alone:.1f} times the file's {alone:.1f} s"
                results.append(dataclasses.replace(each, figure=figure))
    return results


def _compile_alone(forge: Forge, home: Path, file: str) -> float:
    """CPU-seconds for the command that CMake gives, at the overlay's -O1."""
    forge = Forge(dataclasses.replace(forge.settings, home=home, cache=""), forge.reporter)
    binaries = resolve_binaries(forge, recipes.load_bundled())
    base, source = binaries.start, binaries.stack.apply(forge)
    assert not isinstance(base, SourceBuild)
    with compared(forge, base, binaries.settings, source) as comparison:
        tree = comparison.new
        name, unit = next(e for e in tree.graph.compiles.items() if e[1].source == f"src/{file}")
        Compiler(tree).generate_for([name])
        with forge.step(f"Compile {Path(file).name} alone") as step:
            command = [*unit.flags(), "-c", unit.source, "-o", "build/alone.o"]
            return step.run(command, cwd=tree.work.root, env=CLANG_ENVIRONMENT).cpu_seconds
