# mypy: ignore-errors
"""A script that compiles and launches small Triton kernels under `emulate`, and times both.

Each kernel is new to both, so a launch includes loading and decoding it. It needs no PyTorch.
"""

import ctypes
import json
import runpy
import time
from pathlib import Path

import numpy as np
import triton

KERNELS = runpy.run_path(str(Path(__file__).with_name("triton_kernels.py")))
hip = ctypes.CDLL("libamdhip64.so")
seconds = {"compiling": 0, "launching": 0}


def compile_kernel(name, args, warps):
    kernel = KERNELS[name]
    types = ["i32" if isinstance(arg, int) else f"*fp{8 * arg.itemsize}" for arg in args]
    aligned = {(n,): [["tt.divisibility", 16]] for n in range(len(args))}
    signature = dict(zip(kernel.arg_names, types, strict=True))
    source = triton.compiler.ASTSource(kernel, signature, attrs=aligned)
    target = triton.backends.compiler.GPUTarget("hip", "gfx1250", 32)
    return triton.compile(source, target, {"num_warps": warps})


def launch(compiled, grid, args):
    module, function, about = ctypes.c_void_p(), ctypes.c_void_p(), compiled.metadata
    hip.hipModuleLoadData(ctypes.byref(module), compiled.asm["hsaco"])
    hip.hipModuleGetFunction(ctypes.byref(function), module, about.name.encode())
    arrays = [arg for arg in args if not isinstance(arg, int)]
    for array in arrays:
        hip.hipHostRegister(array.ctypes, ctypes.c_size_t(array.nbytes), 0)
    # Triton adds two pointers to scratch memory, which these kernels do not use.
    words = np.uint64([arg if isinstance(arg, int) else arg.ctypes.data for arg in [*args, 0, 0]])
    pointers = np.uint64(words.ctypes.data + 8 * np.arange(words.size))
    sizes = grid, 1, 1, 32 * about.num_warps, 1, 1, about.shared
    hip.hipModuleLaunchKernel(function, *sizes, None, pointers.ctypes, None)
    for array in arrays:
        hip.hipHostUnregister(array.ctypes)


def passes(name, grid, warps, inputs, size, expected):
    args = [*inputs, out := np.zeros_like(expected), size]
    start = time.monotonic()
    compiled = compile_kernel(name, args, warps)
    seconds["compiling"] += time.monotonic() - start
    start = time.monotonic()
    launch(compiled, grid, args)
    seconds["launching"] += time.monotonic() - start
    return np.allclose(out, expected, rtol=1e-4)


def main():
    random = np.random.default_rng(1)
    rows = random.normal(size=(64, 1008)).astype(np.float32)
    softmax = np.exp(rows) / np.exp(rows).sum(axis=1, keepdims=True)
    a, b = random.integers(-4, 5, (2, 256, 256)).astype(np.float16)
    product = a.astype(np.float32) @ b.astype(np.float32)
    # What each does only once in a process is left out.
    passes("softmax", 64, 1, [rows], 1008, softmax)
    seconds.update(compiling=0, launching=0)
    results = [passes("softmax", 64, warps, [rows], 1008, softmax) for warps in (2, 4, 8)]
    results += [passes("matmul", 16, warps, [a, b], 256, product) for warps in (2, 4, 8)]
    print(json.dumps({**seconds, "is_right": all(results)}))


if __name__ == "__main__":
    main()
