"""Deletes each barrier and each wait, one at a time, from the smoke and corpus kernels.

A deletion that the emulator does not report must leave the results as they were. It must also be
harmless for a reason that is given here. Run with `-s` for the counts.
"""

import functools
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import rocforge
from rocforge.devices.emulator import EmulatorDevice
from rocforge.emulator.disassembly import disassemble
from rocforge.emulator.options import Options
from rocforge.gpu.code_object import CodeObject
from rocforge.inputs import recipes
from rocforge.kernels.compile import compile_kernel
from rocforge.workflows import smoke, tools

from ..emulator.machine_code import with_dword, without
from . import test_clang, test_triton

pytestmark = pytest.mark.long

WAIT = re.compile(r"s_wait_(?!alu|xcnt)|s_waitcnt")
TRAPS = {"gfx1250": 0xBF900002, "gfx950": 0xBF920002}
# How many more deletions from a kernel are harmless, and why.
HARMLESS = {
    "ds_load_tr": (1, "its one wave's LDS accesses are in order"),
    "ds_read_tr": (1, "its one wave's LDS accesses are in order"),
    "tdm_kloop_carry": (2, "its one wave's transfers are in order"),
    "rms_norm": (2, "its last barrier is for a next round of the reduction, and there is none"),
    "atomics": (6, "its fences have no ordinary data to order"),
    "histogram": (1, "its fence has no ordinary data to order"),
    "bitonic_sort": (48, "24 of its 29 barriers, and their waits, part steps within one wave"),
    "radix_sort": (8, "its one wave's LDS accesses are in order"),
    "calls": (2, "a function opens with waits, and its callers leave nothing pending"),
    "spills": (19, "each volatile load has a wait, and the next one's covers it too"),
}
HARMLESS_IN_TRITON = {
    "layer_norm": (1, "the block before it, which is not skipped here, has waited"),
    "sort": (3, "these barriers part exchanges within one wave"),
    "scatter_add": (9, "its fences and barriers have no ordinary data to order"),
    "matmul": (3, "one barrier is enough for two buffers, and two waits follow a stricter one"),
    "tdm_rank3": (5, "each wave moves and changes only its own part of the tile"),
    "attention": (1, "another barrier follows before any access to that buffer"),
    "tdm_pipelined_matmul": (4, "each repeats an earlier one, or the wave ends next"),
    "spin_lock": (5, "each has a twin beside it, or nothing follows it"),
    "stream_k": (2, "each barrier has a twin beside it"),
    "look_back": (2, "one repeats an earlier wait, and the poll has another barrier"),
    "producer_and_consumer": (16, "the LDS barriers order the data, and these only repeat that"),
    "specialised_warps": (12, "the LDS barriers order the data, and these only repeat that"),
}
CLANG = sorted(path.stem for path in Path(__file__).with_name("clang").glob("*.cl"))
# The one that prints has its waits in the device library, of which it runs only a little.
TRITON = [name[5:] for name in vars(test_triton) if re.match("test_(?!chatter)", name)]


def mutations(code):
    """The addresses to delete together: a wait, or a barrier's signal and its wait."""
    for position, instruction in enumerate(code):
        if WAIT.match(instruction.mnemonic) or instruction.mnemonic == "s_barrier":
            yield position, [instruction.address]
        elif instruction.mnemonic == "s_barrier_signal":
            wait = next(each for each in code[position:] if each.mnemonic == "s_barrier_wait")
            yield position, [instruction.address, wait.address]


def count_deletions(code_object, launch, emulator_tools, harmless=HARMLESS):
    device = EmulatorDevice(lambda: emulator_tools, Options(step_limit=1_000_000))
    original = device.run(code_object, launch)
    assert (original.fault, original.warnings) == (None, [])
    listing = disassemble(code_object.data, emulator_tools.objdump, launch.chip)
    # OpenCL keeps a second copy of a kernel, for other kernels to call.
    start, copy = code_object.symbol(f"__clang_ocl_kern_imp_{launch.kernel}") or (0, b"")
    code = [each for at, each in listing.items() if not start <= at < start + len(copy)]
    counts = Counter()
    for position, addresses in mutations(code):
        outcome = device.run(CodeObject(without(code_object.data, *addresses)), launch)
        if outcome.fault or outcome.warnings:
            counts["caught"] += 1
            continue
        for buffer, contents in original.contents.items():
            assert outcome.contents[buffer].tobytes() == contents.tobytes(), code[position]
        reason = why_harmless(code, position, launch)
        if not reason:
            trapping = with_dword(code_object.data, addresses[0], lambda _: TRAPS[launch.chip])
            is_reached = device.run(CodeObject(trapping), launch).fault
            reason = "its kernel's own reason" if is_reached else "never reached"
        counts[reason] += 1
    print(launch.kernel, dict(counts))
    assert counts["its kernel's own reason"] == harmless.get(launch.kernel, [0])[0]


def why_harmless(code, position, launch):
    name = code[position].mnemonic
    if "barrier" in name and np.prod(launch.block) <= code[position].lanes:
        return "a barrier for one wave"
    if code[position + 1].mnemonic == "s_endpgm":
        return "the wave's end waits too"
    if code[position].text == "s_wait_tensorcnt 0xa":
        return "fewer than 11 transfers are ever outstanding"
    return None


@pytest.mark.parametrize("kernel", smoke.select(()), ids=lambda kernel: kernel.name)
def test_smoke_kernel(kernel, forge, emulator_tools):
    if kernel.launch.expect_fault:
        pytest.skip("it is wrong on purpose")
    compilers = tools.for_compiling(forge, recipes.load())
    with forge.step("Compile") as step:
        code = compile_kernel(step, kernel.source, compilers, kernel.launch.chip)
    count_deletions(CodeObject(code), kernel.launch, emulator_tools)


@pytest.fixture
def first_launch(monkeypatch):
    """Runs a test of the corpus, and gives its first code object and launch."""

    def run_test(test, run):
        launches, real = [], EmulatorDevice.run
        with monkeypatch.context() as patch:
            patch.setattr(
                EmulatorDevice, "run", lambda *given: launches.append(given[1:]) or real(*given)
            )
            test(*[run, np.random.default_rng(7)][: test.__code__.co_argcount])
        return launches[0]

    return run_test


@pytest.mark.parametrize("name", CLANG)
def test_clang_kernel(name, compile_opencl, first_launch, emulator_tools):
    code = compile_opencl(Path(__file__).with_name("clang") / f"{name}.cl")

    def run(grid, block, *args):
        return rocforge.launch(code, name, grid, block, args, device="emulator")

    count_deletions(*first_launch(getattr(test_clang, f"test_{name}"), run), emulator_tools)


@pytest.mark.parametrize("name", TRITON)
def test_triton_kernel(name, run_triton, first_launch, emulator_tools):
    run = functools.partial(run_triton, name)
    code_object, launch = first_launch(getattr(test_triton, f"test_{name}"), run)
    count_deletions(code_object, launch, emulator_tools, HARMLESS_IN_TRITON)
