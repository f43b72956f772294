"""A kernel that cannot be compiled is told why, in a few lines, and what to do."""

import pytest

from rocforge.core.errors import BuildError
from rocforge.kernels.compile import KernelTools, compile_kernel

KERNEL = """gpu.module @kernels {{
  memref.global "private" @huge : memref<900000xf32, 3> = uninitialized
  gpu.func @main(%x: memref<64xf32>, %i: index, %v: f32) kernel {{
    {}
    gpu.return
  }}
}}"""
KEEP = "\nmemref.store %r, %x[%i] : memref<64xf32>"
CASES = {
    "typo": ("%r = math.tanx %v : f32", r"mlir:4:.*'math.tanx' is unknown", "spelling"),
    "other dialect": (
        "linalg.fill ins(%v : f32) outs(%x : memref<64xf32>)",
        r"mlir:4:.*'linalg.fill' op has no lowering",
        "convert-linalg-to-loops",
    ),
    "type": (
        """%n = arith.truncf %v : f32 to f8E5M2
           %m = arith.mulf %n, %n : f8E5M2
           %r = arith.extf %m : f8E5M2 to f32"""
        + KEEP,
        r"mlir:5:.*'arith.mulf' op has no lowering.*f8E5M2",
        "to f32 first",
    ),
    "rounding": (
        "%n = arith.truncf %v to_nearest_away : f32 to f16\n%r = arith.extf %n : f16 to f32" + KEEP,
        "with this rounding mode",
        "docs/dialect.md",
    ),
    "print": ("vector.print %v : f32", "mlir:4:", "gpu.printf"),
    "other chip": (
        """%pair = arith.constant dense<3> : vector<2xi16>
           %no = arith.constant false
           %bits = arith.bitcast %v : f32 to i32
           %sum = llvm.call_intrinsic "llvm.amdgcn.sdot2"(%pair, %pair, %bits, %no)
               : (vector<2xi16>, vector<2xi16>, i32, i1) -> i32
           %r = arith.bitcast %sum : i32 to f32"""
        + KEEP,
        "Cannot select.*sdot2",
        "gfx1250 has no such instruction",
    ),
    "lds": (
        """%lds = memref.get_global @huge : memref<900000xf32, 3>
           %r = memref.atomic_rmw addf %v, %lds[%i] : (f32, memref<900000xf32, 3>) -> f32"""
        + KEEP,
        "exceeds limit",
        "LDS smaller",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_cause_and_a_hint(compile_text, case):
    body, cause, hint = CASES[case]
    with pytest.raises(BuildError, match=cause) as error:
        compile_text(KERNEL.format(body))
    assert hint in error.value.hint
    assert len(str(error.value).splitlines()) <= 5, error.value


def test_a_toolkit_without_libraries(forge, toolchain, dialect, write, tmp_path):
    source = write("tanh.mlir", KERNEL.format("%r = math.tanh %v : f32" + KEEP))
    write("toolkit/amdgcn/bitcode/ockl.bc", "")
    tools = KernelTools(
        dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), tmp_path / "toolkit"
    )
    with forge.step("Compile") as step, pytest.raises(BuildError, match=r"ocml\.bc") as error:
        compile_kernel(step, source, tools, "gfx1250")
    assert "lacks device libraries" in error.value.hint
    assert "llvm.func" not in str(error.value)
