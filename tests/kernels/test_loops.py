"""Hoisted K loops and iteration, compiled by the real pipeline and run on the emulator."""

import re
import runpy
from dataclasses import replace

import numpy as np
import pytest

import rocforge as api
from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.devices.choice import Chooser, Request
from rocforge.emulator.disassembly import disassemble
from rocforge.gpu.code_object import CodeObject
from rocforge.kernels import run
from rocforge.kernels.compile import KernelTools, compile_kernel
from rocforge.kernels.launch import Launch, guarded_memref
from rocforge.kernels.size_multiples import SizeMultiple, check_size_multiples, read_size_multiples
from rocforge.workflows.smoke import run_smoke, select
from rocforge.workflows.tools import beside

# Copies the tiles at row `origin + direction * i` for i in range(start, stop, step).
WALK = """
!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>>
!window = memref<2x16xi32, strided<[?, 1], offset: ?>>
!tile = memref<2x16xi32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @walk(%in: !matrix, %out: !matrix, %start: index, %stop: index, %step: index,
                 %origin: index, %direction: index) workgroup(%tile: !tile) kernel {
    scf.for %i = %start to %stop step %step {
      %distance = arith.muli %i, %direction : index
      %row = arith.addi %origin, %distance : index
      DESCRIPTORS
      tdm.load %from
      tdm.wait 0
      tdm.store %to
      tdm.wait 0
    }
    gpu.return
  }
}
"""
RAGGED = WALK.replace(
    "DESCRIPTORS",
    """%from = tdm.make_descriptor %in[%row, 0], %tile : !matrix, !tile
      %to = tdm.make_descriptor %out[%row, 0], %tile : !matrix, !tile""",
)
WHOLE = WALK.replace(
    "DESCRIPTORS",
    """%a = memref.subview %in[%row, 0] [2, 16] [1, 1] : !matrix to !window
      %b = memref.subview %out[%row, 0] [2, 16] [1, 1] : !matrix to !window
      %from = tdm.make_descriptor %a[0, 0], %tile : !window, !tile
      %to = tdm.make_descriptor %b[0, 0], %tile : !window, !tile""",
)
PARTIAL = "tdm-iterate-partial"


@pytest.fixture(scope="module")
def tools(toolchain, dialect):
    return KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)


@pytest.fixture
def compile_mlir(forge, tools, write):
    def compile_mlir(text):
        with forge.step("Compile") as step:
            return compile_kernel(step, write("kernel.mlir", text), tools, "gfx1250")

    return compile_mlir


@pytest.fixture
def assert_passes(forge, tools):
    def assert_passes(code_object, launch):
        chooser = Chooser(
            forge.settings, forge.reporter, Request("emulator"), lambda: beside(forge, tools)
        )
        result = run.run(launch.kernel, CodeObject(code_object), launch, chooser).result
        assert result.status == "pass", result.detail

    return assert_passes


def source_of(name):
    return select([name])[0].source.read_text()


def launcher_of(name):
    return runpy.run_path(str(select([name])[0].source.with_name("smoke.py")))["launch"]


def k_loop(code_object, tools):
    """The instructions from which control can come back to a transfer that lies in a loop."""
    code = disassemble(code_object, tools.objdump, "gfx1250")

    def successors(each):
        after = each.address + each.size
        if "branch" in each.mnemonic:
            yield after + 4 * int(np.uint16(int(each.operands[0], 0) & 0xFFFF).astype(np.int16))
        if each.mnemonic not in ("s_branch", "s_endpgm"):
            yield after

    def reachable(start):
        seen, work = set(), [start]
        while work:
            new = set(successors(code[work.pop()])).intersection(code) - seen
            seen |= new
            work += new
        return seen

    transfer = next(at for at in code if is_transfer(code[at]) and at in reachable(at))
    return [code[at] for at in sorted(reachable(transfer)) if transfer in reachable(at)]


def is_transfer(instruction):
    return instruction.mnemonic.startswith("tensor_")


def is_scalar_work(instruction):
    return bool(re.match(r"s_(?!wait|delay|nop|c?branch|barrier)", instruction.mnemonic))


def registers(operand):
    match = re.fullmatch(r"s\[?(\d+)(?::(\d+)])?", operand)
    return set(range(int(match[1]), int(match[2] or match[1]) + 1)) if match else set()


def address_work(loop, position):
    """The instructions of a loop on which the address of the transfer at `position` depends."""
    needed = set(sorted(registers(loop[position].operands[0]))[2:])
    found = set()
    for each in 3 * (loop[position:] + loop[:position])[::-1]:
        if not is_scalar_work(each) or each.mnemonic.startswith(("s_cmp", "s_bitcmp")):
            continue
        if each.operands and (written := registers(each.operands[0])) & needed:
            found.add(each.address)
            if not each.mnemonic.startswith(("s_bitset", "s_addk")):
                needed -= written
            needed = needed.union(*map(registers, each.operands[1:]))
    return found


@pytest.mark.parametrize("kernel", ["whole", "ragged", "tdm-gemm"])
def test_an_address_takes_four_scalar_instructions_a_step(compile_mlir, tools, kernel):
    text = {"whole": WHOLE, "ragged": RAGGED}.get(kernel) or source_of(kernel)
    loop = k_loop(compile_mlir(text), tools)
    listing = "\n".join(each.text for each in loop)
    assert "v_readfirstlane" not in listing
    costs = [len(address_work(loop, n)) for n, each in enumerate(loop) if is_transfer(each)]
    assert len(costs) == 2
    assert all(1 <= cost <= 4 for cost in costs), listing


def test_the_gemms_loop_has_no_exit_to_a_trap(toolchain, dialect):
    passes = ["--tdm-expand-descriptors", "--expand-strided-metadata", "--lower-affine"]
    passes += ["--canonicalize", "--cse", "--tdm-guard-descriptors", "--tdm-hoist-descriptors"]
    text = process.run([dialect / "bin/tdm-opt", *passes, select(["tdm-gemm"])[0].source]).stdout
    before, loop = re.search(r"(?s)(.*)scf\.for(.*amdgpu\.wmma.*?scf\.yield)", text).groups()
    assert "tdm.assert" in before
    assert "tdm.load" in loop
    assert not re.search(r"tdm\.(assert|guard)", loop)


@pytest.mark.parametrize("text", [WHOLE, RAGGED], ids=["whole", "ragged"])
def test_a_hoisted_loop_crosses_4_gib_in_either_direction(compile_mlir, assert_passes, text):
    code_object = compile_mlir(text)
    source = np.arange(1, 20 * 16 + 1, dtype=np.int32).reshape(20, 16)
    for walk in [(0, 19, 2, 0, 1), (3, 19, 5, 0, 1), (-4, 6, 3, 10, -2), (5, 5, 1, 0, 1)]:
        start, stop, step, origin, direction = walk
        copy = np.zeros_like(source)
        for i in range(start, stop, step):
            rows = slice(origin + direction * i, origin + direction * i + 2)
            copy[rows] = source[rows]
        args = [
            *guarded_memref("in", source, source, margin=1, straddle_4gib=700),
            *guarded_memref("out", 0 * source, copy, margin=3, straddle_4gib=500),
            *map(np.int64, walk),
        ]
        assert_passes(code_object, Launch("walk", (1, 1, 1), (32, 1, 1), args))


def test_a_step_beyond_the_address_field_keeps_the_type_bits(compile_mlir, assert_passes):
    source = np.ones((2, 16), np.int32)
    args = [*guarded_memref("in", source, source), *guarded_memref("out", 0 * source, source)]
    args += map(np.int64, [0, 2**59, 2**55 + 1, 0, 1])
    assert_passes(compile_mlir(RAGGED), Launch("walk", (1, 1, 1), (32, 1, 1), args))


@pytest.mark.parametrize(
    ("name", "most"), [(PARTIAL, 48), ("tdm-iterate-split", 96), ("tdm-iterate-wave-separated", 48)]
)
def test_iteration_stays_inside_every_allowed_size(compile_mlir, assert_passes, name, most):
    code_object, launch = compile_mlir(source_of(name)), launcher_of(name)
    for rows in range(0, most + 1, 3):
        assert_passes(code_object, launch(rows))


def test_the_count_of_passes_stays_in_scalar_registers(compile_mlir, tools):
    code = disassemble(compile_mlir(source_of("tdm-iterate-split")), tools.objdump, "gfx1250")
    # The one is the kernel's own, for the number of the wave.
    assert sum(each.mnemonic == "v_readfirstlane_b32" for each in code.values()) == 1


def test_the_multiple_survives_into_the_code_object(compile_mlir):
    text = source_of(PARTIAL).replace(
        "tdm.wait 0",
        "%rows = memref.dim %source, %c0 : !matrix\ntdm.require_multiple %rows, 2\ntdm.wait 0",
    )
    assert read_size_multiples(CodeObject(compile_mlir(text)), "tdm_iterate_partial") == [
        SizeMultiple(3, 6)
    ]
    assert read_size_multiples(CodeObject(compile_mlir(WHOLE)), "walk") == []


def test_every_launcher_refuses_a_size_that_would_overrun(
    compile_mlir, forge, tools, rocforge, write, tmp_path
):
    message = "argument 3 of tdm_iterate_partial is 34, but must be a multiple of 3"
    code_object, launch = compile_mlir(source_of(PARTIAL)), launcher_of(PARTIAL)(34)

    kernel = replace(select([PARTIAL])[0], launch=launch)
    (result,) = run_smoke(forge, [kernel], tools, Request("emulator")).results
    assert result.status == "fail"
    assert message in result.detail

    with pytest.raises(UsageError, match=message) as refusal:
        api.launch(code_object, launch.kernel, launch.grid, launch.block, launch.args)
    assert "36" in refusal.value.hint

    write("kernel.hsaco", code_object)
    np.save(tmp_path / "data.npy", np.zeros(1))
    args = [
        f"{{i64: {arg}}}" if isinstance(arg, np.int64) else "{buffer: data.npy}"
        for arg in launch.args
    ]
    text = f"code_object: kernel.hsaco\nkernel: {launch.kernel}\ngrid: [1]\nblock: [64]\n"
    command = rocforge("launch", write("launch.yaml", f"{text}args: [{', '.join(args)}]"))
    assert command.returncode == 2
    assert message in command.stderr


def test_the_refused_size_really_would_read_past_the_end(compile_mlir, forge, tools):
    text = source_of(PARTIAL).replace("of 2 :", "of 2 assume_multiple :")
    chooser = Chooser(
        forge.settings, forge.reporter, Request("emulator"), lambda: beside(forge, tools)
    )
    result = run.run(
        PARTIAL, CodeObject(compile_mlir(text)), launcher_of(PARTIAL)(34), chooser
    ).result
    guard = np.frombuffer(b"\xa5" * 4, np.int32)[0]
    assert f"is {guard} and not -1" in result.detail


def test_a_table_that_does_not_match_the_arguments(compile_mlir):
    code_object, launch = compile_mlir(source_of(PARTIAL)), launcher_of(PARTIAL)()
    with pytest.raises(UsageError, match="is damaged"):
        check_size_multiples(CodeObject(code_object), launch.kernel, launch.values[:3])
    with pytest.raises(UsageError, match="is a size, but was given the buffer source"):
        check_size_multiples(CodeObject(code_object), launch.kernel, launch.values[:1] * 14)
