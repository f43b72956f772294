# mypy: ignore-errors
"""A script with the benchmark's Triton kernels, whose language has no type annotations.

`compile JOB` writes the job's code object and prints its LDS bytes. `interpret JOB` prints the
CPU seconds that Triton's interpreter takes for each of the job's grids.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import triton
import triton.language as tl


@triton.jit
def softmax(source, out, columns):
    place = tl.arange(0, 1024)
    start = tl.program_id(0) * columns
    row = tl.load(source + start + place, mask=place < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + start + place, powers / tl.sum(powers, axis=0), mask=place < columns)


@triton.jit
def matmul(a, b, out, size):
    rows = tl.program_id(0) // (size // 64) * 64 + tl.arange(0, 64)
    columns = tl.program_id(0) % (size // 64) * 64 + tl.arange(0, 64)
    depth = tl.arange(0, 32)
    left, right = a + rows[:, None] * size + depth, b + depth[:, None] * size + columns
    total = tl.zeros((64, 64), tl.float32)
    for _ in range(0, size, 32):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left, right = left + 32, right + 32 * size
    tl.store(out + rows[:, None] * size + columns, total)


def main(action, job):
    kernel = globals()[job["kernel"]]
    args = [np.load(arg) if isinstance(arg, str) else arg for arg in job["args"][:-2]]
    if action == "compile":
        types = ["i32" if isinstance(arg, int) else f"*fp{8 * arg.itemsize}" for arg in args]
        aligned = {(n,): [["tt.divisibility", 16]] for n in range(len(args))}
        signature = dict(zip(kernel.arg_names, types, strict=True))
        source = triton.compiler.ASTSource(kernel, signature, attrs=aligned)
        compiled = triton.compile(source, triton.backends.compiler.GPUTarget("hip", "gfx1250", 32))
        Path(job["code"]).write_bytes(compiled.asm["hsaco"])
        print(compiled.metadata.shared)
        return
    import torch

    tensors = [arg if isinstance(arg, int) else torch.from_numpy(arg) for arg in args]
    seconds = []
    for grid in job["grids"]:
        start = time.process_time()
        kernel[(grid,)](*tensors)
        seconds.append([time.process_time() - start, 0])
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(Path(sys.argv[2]).read_text()))
