"""The bundled kernels pass, and stop passing when something about them is wrong."""

from dataclasses import replace

import pytest

from rocforge.core.errors import UsageError
from rocforge.devices.choice import Request
from rocforge.kernels.compile import KernelTools, compile_kernel
from rocforge.kernels.launch import Buffer
from rocforge.workflows.smoke import run_smoke, select

COPY, DIMS = "tdm-copy-2d", "block-grid-dims"


@pytest.fixture
def tools(toolchain, dialect):
    return KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)


@pytest.fixture
def run(forge, tools):
    return lambda *kernels: run_smoke(forge, kernels, tools, Request("emulator"))


@pytest.fixture
def edited(tmp_path):
    def edit(name, old, new):
        (kernel,) = select([name])
        text = kernel.source.read_text()
        assert old in text
        source = tmp_path / "edited kernel.mlir"
        source.write_text(text.replace(old, new))
        return replace(kernel, source=source)

    return edit


def test_every_kernel_passes(run):
    report = run(*select([]))
    assert {result.status for result in report.results} == {"pass"}, report.as_text()


@pytest.mark.parametrize(("name", "index"), [(COPY, 0), (COPY, 1), (COPY, 2), (DIMS, 0)])
def test_one_changed_element_of_any_buffer_fails(run, name, index):
    (kernel,) = select([name])
    buffer = kernel.launch.buffers[index]
    buffer.expect[7, 4] ^= 1
    (result,) = run(kernel).results
    assert result.detail.startswith(f"{buffer.name}: 1 of")


@pytest.mark.parametrize(
    ("name", "old", "new", "symptom"),
    [
        (COPY, "tdm.load %from", "", "tiles: "),
        (COPY, "tdm.store %to", "", "copy: "),
        (COPY, "%source[%top, %left]", "%source[%left, %top]", "tiles: "),
        (COPY, "%from\n      tdm.wait 0", "%from\n      tdm.wait 1", "missing-wait"),
        (COPY, "}\n    gpu.barrier", "}", "missing-wait"),
        (COPY, "tdm.wait 0", "tdm.wait 64", "does not fit TENSORcnt"),
        (COPY, "16, 8, 1>", "8, 16, 1>", "not compiled for block (16, 8, 1)"),
        (DIMS, "gpu.block_dim z", "gpu.block_dim x", "out-of-bounds"),
        (DIMS, "gpu.grid_dim z", "gpu.grid_dim y", "is 6 and not 2"),
    ],
)
def test_a_broken_kernel_fails_and_the_rest_still_run(run, edited, name, old, new, symptom):
    report = run(edited(name, old, new), *select([COPY]))
    assert [result.status for result in report.results] == ["fail", "pass"]
    assert symptom in report.results[0].detail


def test_the_guards_catch_a_store_that_is_not_clipped(run):
    (kernel,) = select([COPY])
    args = list(kernel.launch.args)
    columns_of_copy = args.index(kernel.launch.buffers[1]) + 4
    args[columns_of_copy] += 1
    (result,) = run(replace(kernel, launch=replace(kernel.launch, args=args))).results
    assert result.detail.startswith("copy: 21 of")


@pytest.mark.parametrize("element", ["i8", "i16", "i64"])
def test_the_copy_works_at_every_element_size(run, edited, element):
    kernel = edited(COPY, "xi32,", f"x{element},")
    kernel.source.write_text(kernel.source.read_text().replace("-1 : i32", f"-1 : {element}"))
    dtype = element.replace("i", "int")
    cast = {
        buffer: Buffer(buffer.name, buffer.initial.astype(dtype), buffer.expect.astype(dtype))
        for buffer in kernel.launch.buffers
    }
    launch = replace(kernel.launch, args=[cast.get(arg, arg) for arg in kernel.launch.args])
    report = run(replace(kernel, launch=launch))
    assert report.ok, report.as_text()


def test_compiling_with_an_awkward_toolkit_path(forge, tools, tmp_path):
    toolkit = tmp_path / "it's a {toolkit}"
    toolkit.symlink_to(tools.toolkit)
    source = select([DIMS])[0].source
    with forge.step("Compile") as step:
        code_object = compile_kernel(step, source, replace(tools, toolkit=toolkit), "gfx1250")
    assert code_object.startswith(b"\x7fELF")


def test_what_cannot_be_compiled(forge, tools, tmp_path):
    source = tmp_path / "host.mlir"
    with forge.step("Compile") as step:
        with pytest.raises(UsageError, match="is not a file"):
            compile_kernel(step, source, tools, "gfx1250")
        source.write_text("func.func private @host()")
        with pytest.raises(UsageError, match="gives 0 code objects"):
            compile_kernel(step, source, tools, "gfx1250")
        with pytest.raises(UsageError, match="not the name of a chip"):
            compile_kernel(step, source, tools, "gfx1250 format=isa")
