import importlib
import runpy
import sys
from pathlib import Path

import pytest

import rocforge
from rocforge.core import process
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

TRITON = "triton==3.9.0"

# numpy has no bfloat16, so uint16 carries it.
TYPES = {
    "f2": "fp16",
    "f4": "fp32",
    "i1": "i8",
    "i2": "i16",
    "i4": "i32",
    "u8": "u64",
    "u2": "bf16",
}


@pytest.fixture(scope="module")
def triton(forge):
    """It is kept in the store, as it is ten times the size of all else in the environment."""

    def install(folder):
        process.run([sys.executable, "-m", "pip", "install", "--no-deps", "-t", folder, TRITON])

    key = key_of(TRITON, sys.implementation.cache_tag)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(forge.store.ensure(Kind.ENGINES, key, install))
        yield importlib.import_module("triton")


@pytest.fixture
def run_triton(triton, toolchain, tmp_path_factory, monkeypatch):
    """Compiles a Triton or Gluon kernel of this folder for its arguments, and launches it."""
    monkeypatch.setenv("TRITON_HOME", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    kernels = {}
    for file in ("triton_kernels.py", "gluon_kernels.py"):
        kernels |= runpy.run_path(str(Path(__file__).with_name(file)))

    def run(name, grid, *args, **options):
        kernel = kernels[name]
        types = ["i32" if isinstance(arg, int) else "*" + TYPES[arg.dtype.str[1:]] for arg in args]
        aligned = {(n,): [["tt.divisibility", 16]] for n, text in enumerate(types) if "*" in text}
        gluon = triton.experimental.gluon
        source = gluon.GluonASTSource if kernel.is_gluon() else triton.compiler.ASTSource
        compiled = triton.compile(
            source(kernel, dict(zip(kernel.arg_names, types, strict=True)), attrs=aligned),
            triton.backends.compiler.GPUTarget("hip", "gfx1250", 32),
            options,
        )
        about = compiled.metadata
        cluster = about.num_ctas if about.num_ctas > 1 else None
        # Triton adds two pointers to scratch memory, which these kernels do not use.
        launch = compiled.asm["hsaco"], about.name, grid, 32 * about.num_warps, [*args, 0, 0]
        return rocforge.launch(
            *launch, dynamic_lds=about.shared, cluster=cluster, device="emulator"
        )

    return run
