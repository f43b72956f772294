"""How fast a source build's mlir-opt and llc are beside Debian's, on a fixed compile."""

from pathlib import Path

from rocforge.bases.debian.base import DebianBase
from rocforge.bases.prefix import Toolchain
from rocforge.core.steps import Step
from rocforge.devtools.bench.measuring import Measurement
from rocforge.inputs import recipes
from rocforge.store.forge import Forge
from rocforge.toolchain.plan import resolve

_ROUNDS = 5
_LOWERING = ["--canonicalize", "--cse", "--convert-scf-to-cf", "--convert-to-llvm"]
_FUNCTION = """
func.func @f{n}(%a: memref<64x64xf32, 1>, %b: memref<64x64xf32, 1>, %k: index) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %scale = arith.constant {n}.5 : f32
  scf.for %i = %zero to %k step %one {{
    %sum = scf.for %j = %zero to %k step %one iter_args(%so_far = %scale) -> f32 {{
      %x = memref.load %a[%i, %j] : memref<64x64xf32, 1>
      %y = memref.load %b[%j, %i] : memref<64x64xf32, 1>
      %ratio = arith.divf %x, %y : f32
      %next = arith.addf %so_far, %ratio : f32
      scf.yield %next : f32
    }}
    memref.store %sum, %a[%i, %i] : memref<64x64xf32, 1>
  }}
  return
}}
"""


def measure(forge: Forge) -> list[Measurement]:
    recipe = recipes.load_bundled()
    built = forge.store.find(*resolve(forge, recipe.from_source()).binaries.entry)
    if not built:
        forge.reporter.note("Left out the tools' speed: run `build-llvm --from-source` first")
        return []
    both = Toolchain(built), DebianBase.resolve(forge, recipe).materialise(forge)
    with forge.store.scratch() as folder, forge.step("Time mlir-opt and llc") as step:
        large, small, lowered, ir = (folder / n for n in ("a.mlir", "b.mlir", "c.mlir", "c.ll"))
        for file, functions in ((large, 2000), (small, 300)):
            file.write_text("".join(_FUNCTION.format(n=n) for n in range(functions)))
        step.run([both[1].tool("mlir-opt"), *_LOWERING, small, "-o", lowered])
        step.run([both[1].tool("mlir-translate"), "--mlir-to-llvmir", lowered, "-o", ir])
        target = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-filetype=obj"]
        output: list[str | Path] = ["-o", folder / "output"]
        return [
            _race(step, both, "mlir-opt", "--mlir-disable-threading", *_LOWERING, large, *output),
            _race(step, both, "llc", *target, ir, *output),
        ]


def _race(
    step: Step, both: tuple[Toolchain, Toolchain], tool: str, *arguments: str | Path
) -> Measurement:
    """They take turns, so that a drifting machine slows both alike. The best run of each counts."""
    rounds = [
        [step.run([t.tool(tool), *arguments]).cpu_seconds for t in both] for _ in range(_ROUNDS)
    ]
    ours, debians = map(min, zip(*rounds, strict=True))
    figure = f"{ours / debians:.2f} times Debian's"
    return Measurement(f"{tool} from source", ours, figure=figure)
