"""How fast a source build's mlir-opt and llc are beside a plain build's, on a fixed compile.

A whole plain build takes hours. So the libraries in which the tools spend their time are compiled
plainly, and the tools are linked again with those.
"""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocforge.core import host
from rocforge.core.steps import Step
from rocforge.devtools.bench import compilations, plain
from rocforge.devtools.bench.measuring import Measurement
from rocforge.store.forge import Forge

_ROUNDS = 5
# By `perf report`, on the compiles below.
_BUSY_LIBRARIES = """
    LLVMAMDGPUCodeGen LLVMCodeGen LLVMCore LLVMSelectionDAG LLVMSupport
    obj.MLIRIR obj.MLIRSupport obj.MLIRTransformUtils
"""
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
    with plain.configured(forge) as rivals, forge.store.scratch() as scratch:
        build, busy = rivals.work.build, _BUSY_LIBRARIES.split()
        if not all((build / "bin" / tool).exists() for tool in ("llc", "mlir-opt")):
            forge.reporter.note(f"Left out the tools' speed: build {plain.RECIPE} first")
            return []
        compilations.compile_aside(forge, "Compile, plain", rivals.plain, busy, build, scratch)
        objects = {
            f"lib/lib{name.removeprefix('obj.')}.a": compilations.objects_of(
                rivals.plain, name, scratch
            )
            for name in busy
        }
        with forge.step("Time mlir-opt and llc") as step:
            measured = []
            for tool, arguments in _compiles(step, build / "bin", scratch).items():
                _relink(step, build, tool, objects, scratch / tool)
                measured.append(_race(step, build / "bin" / tool, scratch / tool, arguments))
            return measured


def _compiles(step: Step, tools: Path, folder: Path) -> dict[str, list[str | Path]]:
    """The arguments of each tool, whose input is written to `folder`."""
    large, small, lowered, ir = (folder / n for n in ("a.mlir", "b.mlir", "c.mlir", "c.ll"))
    for file, functions in ((large, 2000), (small, 300)):
        file.write_text("".join(_FUNCTION.format(n=n) for n in range(functions)))
    step.run([tools / "mlir-opt", *_LOWERING, small, "-o", lowered])
    step.run([tools / "mlir-translate", "--mlir-to-llvmir", lowered, "-o", ir])
    target = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-filetype=obj"]
    return {
        "mlir-opt": ["--mlir-disable-threading", *_LOWERING, large, "-o", folder / "output"],
        "llc": [*target, ir, "-o", folder / "output"],
    }


def _relink(
    step: Step, build: Path, tool: str, objects: Mapping[str, Sequence[Path]], output: Path
) -> None:
    """Links the tool with other objects ahead of some archives, which then only fill the gaps."""
    ninja: list[str | Path] = [host.tool("ninja"), "-C", build, "-t", "commands", "-s"]
    script = step.run([*ninja, f"bin/{tool}"], log_output=False).stdout
    compiler, *words = shlex.split(script.split(" && ")[1])
    replacing = [file for archive in objects if archive in words for file in objects[archive]]
    rest = [w for w in words if w != "-Xlinker" and not w.startswith("--dependency-file")]
    step.run(
        [compiler, "-Wl,--start-lib", *replacing, "-Wl,--end-lib", *rest, "-o", output], cwd=build
    )


def _race(step: Step, tuned: Path, relinked: Path, arguments: Sequence[str | Path]) -> Measurement:
    """They take turns, so that a drifting machine slows both alike. The best run of each counts."""
    rounds = [
        [step.run([tool, *arguments]).cpu_seconds for tool in (tuned, relinked)]
        for _ in range(_ROUNDS)
    ]
    ours, theirs = map(min, zip(*rounds, strict=True))
    return Measurement(f"{tuned.name} from source", ours, figure=f"{ours / theirs:.2f} of plain")
