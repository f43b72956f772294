"""Random expressions, compiled for both the host and a GPU, must give the same bits."""

import ctypes

import numpy as np
import pytest

from rocforge.core import process

from .random_programs import GROUP_SIZE, GROUPS, THREADS, Program, as_numbers, storage

EXACT = ["-w", "-fwrapv", "-fno-strict-aliasing", "-fno-math-errno", "-ffp-contract=off"]
EXACT += [f"-Xclang=-f{name}-excess-precision=none" for name in ("float16", "bfloat16")]
TRUE16 = ["-Xclang", "-target-feature", "-Xclang", "+real-true16"]
TARGETS = {
    "O2": ("gfx1250", ["-O2"]),
    "O3-true16": ("gfx1250", ["-O3", *TRUE16]),
    "O1": ("gfx1250", ["-O1"]),
    "gfx950": ("gfx950", ["-O2"]),
    "O0": ("gfx1250", ["-O0"]),
}

HOST = f"""
void run(const long *in, long *out) {{
  for (unsigned i = 0; i < {THREADS}; ++i)
    compute(in, out, i, i / {GROUP_SIZE});
}}
// Older releases of libgcc lack this.
__bf16 __truncsfbf2(float x) {{
  unsigned bits = __builtin_bit_cast(unsigned, x);
  bits = x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
  return __builtin_bit_cast(__bf16, (unsigned short)(bits >> 16));
}}
"""
DEVICE = f"""
KERNEL test(const GLOBAL long *restrict in, GLOBAL long *restrict out) {{
  unsigned g = __builtin_amdgcn_workgroup_id_x();
  compute(in, out, g * {GROUP_SIZE} + THREAD, g);
}}
"""


def cases():
    for seed in range(150):
        target, width = list(TARGETS)[seed % 5], (1, 2, 4)[seed % 3]
        yield pytest.param(seed, target, width, marks=[pytest.mark.long] * (seed >= 15))


@pytest.fixture
def run_on_host(toolchain, tmp_path):
    def run(source, *arrays):
        (tmp_path / "host.c").write_text("#define GLOBAL\n" + source + HOST)
        flags = [*EXACT, "-O0", "-shared", "-fPIC", "-o", "host.so"]
        process.run([toolchain.tool("clang"), *flags, "host.c", "-lm"], cwd=tmp_path)
        library = ctypes.CDLL(str(tmp_path / "host.so"))
        library.run(*(ctypes.c_void_p(array.ctypes.data) for array in arrays))

    return run


@pytest.mark.parametrize(("seed", "target", "width"), list(cases()))
def test_host_and_gpu_agree(compile_c, run_kernel, run_on_host, seed, target, width):
    program, (chip, flags) = Program(seed, width), TARGETS[target]
    inputs = program.inputs()
    expected, actual = program.empty(program.size), program.empty(program.size)
    run_on_host(program.source(), inputs, expected)
    code_object = compile_c(program.source() + DEVICE, *EXACT, *flags, chip=chip)
    run_kernel(code_object, inputs, actual, grid=(GROUPS, 1, 1), block=(GROUP_SIZE, 1, 1))

    for (t, text), *rows in zip(program.expressions, expected, actual, strict=True):
        wanted, got = (row.view(storage(t)) for row in rows)
        is_nan = [np.isnan(as_numbers(bits, t)) for bits in (wanted, got)]
        wrong = np.flatnonzero((wanted != got) & ~np.all(is_nan, axis=0))[:4]
        assert not wrong.size, (
            f"{text}\nat {wrong}: {as_numbers(got[wrong], t)}, not {as_numbers(wanted[wrong], t)}"
        )
