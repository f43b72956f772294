"""C from clang against numpy, so that LLVM's idea of each instruction checks the emulator's."""

import numpy as np
import pytest

TYPES = {"int": np.int32, "unsigned": np.uint32, "long": np.int64, "unsigned long": np.uint64}


def divide(a, b):
    return (a - np.fmod(a, b)) // b


EXPRESSIONS = {
    "a + b": lambda a, b: a + b,
    "a - b": lambda a, b: a - b,
    "a * b + a": lambda a, b: a * b + a,
    "a * 1000 - 7": lambda a, b: a * 1000 - 7,
    "a / 7": lambda a, b: divide(a, np.full_like(a, 7)),
    "a / (b & 0x7ffffff0 | 3)": lambda a, b: divide(a, b & 0x7FFFFFF0 | 3),
    "a % (b >> 1 << 1 | 2)": lambda a, b: np.fmod(a, b >> 1 << 1 | 2),
    "a << (b & 31)": lambda a, b: a << (b & 31),
    "a >> (b & 31)": lambda a, b: a >> (b & 31),
    "a >> 5 & 1023": lambda a, b: a >> 5 & 1023,
    "a & ~b ^ (a | 85)": lambda a, b: a & ~b ^ (a | 85),
    "a < b ? a : b": np.minimum,
    "a >= b ? a - b : 3": lambda a, b: np.where(a >= b, a - b, 3),
    "(a == b) + (a > 0)": lambda a, b: (a == b).astype(a.dtype) + (a > 0),
    "(short)a + (signed char)b": lambda a, b: a.astype(np.int16).astype(int) + b.astype(np.int8),
}


def operands(dtype):
    limits = np.iinfo(dtype)
    edges = np.array([0, 1, 2, limits.min, limits.max, limits.max // 2], dtype)
    random = np.random.default_rng(1).integers(limits.min, limits.max, (2, 28), dtype)
    pairs = np.stack(np.meshgrid(edges, edges)).reshape(2, -1)
    return np.concatenate([pairs, random], axis=1)


@pytest.mark.parametrize("c_type", TYPES)
@pytest.mark.parametrize("unit", ["scalar", "vector"])
def test_integer_expressions(compile_c, run_kernel, c_type, unit):
    # A value that depends only on the workgroup is computed in the scalar ALU.
    index = "__builtin_amdgcn_workgroup_id_x()" if unit == "scalar" else "THREAD"
    geometry = {"grid" if unit == "scalar" else "block": (64, 1, 1)}
    stores = "".join(f"out[{row} * 64 + i] = {text};" for row, text in enumerate(EXPRESSIONS))
    code_object = compile_c(
        f"""typedef {c_type} T;
        KERNEL test(const GLOBAL T *restrict in, GLOBAL T *restrict out) {{
          int i = {index};
          T a = in[i], b = in[64 + i];
          {stores}
        }}""",
        "-fwrapv",
    )
    inputs = operands(TYPES[c_type])
    out = np.zeros((len(EXPRESSIONS), 64), inputs.dtype)
    run_kernel(code_object, inputs, out, **geometry)
    for row, (text, function) in zip(out, EXPRESSIONS.items(), strict=True):
        assert row.tolist() == function(*inputs).astype(out.dtype).tolist(), text


def test_a_divergent_loop(compile_c, run_kernel):
    steps = np.zeros(40, np.uint32)
    source = """KERNEL test(GLOBAL unsigned *steps) {
      unsigned count = 0;
      for (unsigned n = THREAD + 1; n != 1; ++count)
        n = n % 2 ? 3 * n + 1 : n / 2;
      steps[THREAD] = count;
    }"""
    run_kernel(compile_c(source), steps, block=(40, 1, 1))
    assert steps[:10].tolist() == [0, 1, 7, 2, 5, 8, 16, 3, 19, 6]
    assert (steps[26], steps[39]) == (111, 8)


def test_a_reduction_across_waves(compile_c, run_kernel):
    source = """
    __attribute__((address_space(3), loader_uninitialized)) int sums[128];
    KERNEL test(GLOBAL int *data) {
      sums[THREAD] = data[THREAD];
      for (unsigned half = 64; half; half /= 2) {
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
        __builtin_amdgcn_s_barrier();
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
        if (THREAD < half)
          sums[THREAD] += sums[THREAD + half];
      }
      if (THREAD == 0)
        data[0] = sums[0];
    }"""
    data = np.arange(128, dtype=np.int32) ** 2
    total = data.sum()
    run_kernel(compile_c(source), data, block=(128, 1, 1))
    assert data[0] == total


@pytest.mark.parametrize(("c_type", "size"), [("float", 4), ("double", 8)])
def test_division_is_exact_over_the_whole_range(compile_c, run_kernel, c_type, size):
    source = f"""KERNEL test(GLOBAL {c_type} *a, GLOBAL {c_type} *b) {{
      unsigned i = __builtin_amdgcn_workgroup_id_x() * 256 + THREAD;
      a[i] /= b[i];
    }}"""
    rng, info = np.random.default_rng(2), np.finfo(f"f{size}")
    lowest = info.minexp - info.nmant
    exponents = [*range(lowest, info.minexp + 4, 4), *range(info.maxexp - 4, info.maxexp)]
    exponents += [-info.nmant - 1, -3, 0, 1, 3, info.nmant - 2, info.maxexp // 2]
    a, b = np.ldexp(rng.uniform(1, 1.99, (2, 8192)), rng.choice(exponents, (2, 8192)))
    a, b = a.astype(info.dtype), b.astype(info.dtype)
    with np.errstate(all="ignore"):
        expected = a / b
    run_kernel(compile_c(source), a, b, grid=(32, 1, 1), block=(256, 1, 1))
    np.testing.assert_array_equal(a, expected)
