import functools

import ml_dtypes
import numpy as np
import pytest

import rocforge as api
from rocforge.kernels.compile import KernelTools, compile_kernel

ELEMENT_TYPES = {
    np.dtype(dtype): name
    for name, dtype in {
        "bf16": ml_dtypes.bfloat16,
        **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
        **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    }.items()
}


@pytest.fixture(scope="session")
def compile_text(forge, toolchain, dialect, tmp_path_factory):
    tools = KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)

    @functools.cache
    def compile_text(text, chip="gfx1250"):
        source = tmp_path_factory.mktemp("kernel") / "kernel.mlir"
        source.write_text(text)
        with forge.step("Compile") as step:
            return compile_kernel(step, source, tools, chip)

    return compile_text


@pytest.fixture(scope="session")
def run_body(compile_text):
    """Runs the body of a kernel on the emulator, and returns its arrays by name.

    An array `a` is the memref `%a` of type `!a`. `%i` is the thread's number along x.
    """

    def run_body(body, block, chip="gfx1250", grid=1, cluster=None, **arrays):
        aliases, arguments = "", []
        for name, array in arrays.items():
            shape = "x".join([*map(str, array.shape), ELEMENT_TYPES[array.dtype]])
            aliases += f"!{name} = memref<{shape}>\n"
            strides = [stride // array.itemsize for stride in array.strides]
            arguments += [array, array, *map(np.int64, [0, *array.shape, *strides])]
        parameters = ", ".join(f"%{name}: !{name}" for name in arrays)
        text = f"""{aliases}
        gpu.module @kernels {{
          gpu.func @main({parameters}) kernel {{
            %i = gpu.thread_id x
            {body}
            gpu.return
          }}
        }}"""
        code = compile_text(text, chip)
        results = api.launch(
            code, "main", grid, block, arguments, cluster=cluster, device="emulator"
        )
        return dict(zip(arrays, results[::2], strict=True))

    return run_body
