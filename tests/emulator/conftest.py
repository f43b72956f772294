from collections.abc import Callable

import numpy as np
import pytest

from rocforge.core import process
from rocforge.emulator.options import Options
from rocforge.emulator.session import Session
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.geometry import Geometry

from .bench import Bench

MACROS = """
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define GLOBAL __attribute__((address_space(1)))
#define SHARED __attribute__((address_space(3)))
#define IN_LDS static SHARED __attribute__((loader_uninitialized))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define FENCE(order) __builtin_amdgcn_fence(order, "workgroup")
#define BARRIER (FENCE(__ATOMIC_RELEASE), __builtin_amdgcn_s_barrier(), FENCE(__ATOMIC_ACQUIRE))
"""


@pytest.fixture
def bench(emulator_tools):
    with Bench(emulator_tools.core) as bench:
        yield bench


@pytest.fixture
def bench64(emulator_tools):
    with Bench(emulator_tools.core, chip="gfx950") as bench:
        yield bench


@pytest.fixture
def compile_c(toolchain, tmp_path) -> Callable[..., bytes]:
    """Compiles C, which may use the `MACROS`, or LLVM IR to a code object."""

    def build(source: str, *flags: str, chip: str = "gfx1250", language: str = "c") -> bytes:
        (tmp_path / "kernel.c").write_text(MACROS + source if language == "c" else source)
        target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-nostdinc"]
        command = [toolchain.tool("clang"), *target, "-O2", *flags, "-x", language]
        process.run([*command, "-c", "kernel.c"], cwd=tmp_path)
        link = [toolchain.tool("ld.lld"), "-shared", "kernel.o", "-o", "kernel.hsaco"]
        process.run(link, cwd=tmp_path)
        return (tmp_path / "kernel.hsaco").read_bytes()

    return build


@pytest.fixture
def run_kernel(emulator_tools) -> Callable[..., int]:
    """Runs the kernel `test`. Arrays are passed by address, and changed in place."""

    def run(
        code_object,
        *args,
        grid=(1, 1, 1),
        block=(32, 1, 1),
        lds=0,
        name="test",
        straddle_4gib=None,
        cluster=None,
        **options,
    ):
        session = Session(emulator_tools)
        packed = [
            session.map(
                "the buffer", arg.reshape(-1).view(np.uint8), straddle_4gib=straddle_4gib
            ).to_bytes(8, "little")
            if isinstance(arg, np.ndarray)
            else arg.tobytes()
            for arg in args
        ]
        module, geometry = (
            session.load(CodeObject(code_object)),
            Geometry(grid, block, lds, cluster),
        )
        return session.launch(module, name, geometry, packed, Options(**options))

    return run
