"""Deletes each barrier and each wait, one at a time, from the smoke and corpus kernels.

A deletion that the emulator does not report must leave the results as they were, and must be
harmless for a reason that `why_harmless` finds in the machine code alone. Run with `-s` for counts.
"""

import inspect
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

from ..emulator.machine_code import without
from . import test_clang

pytestmark = pytest.mark.long

WAIT = re.compile(r"s_wait_(?!alu|xcnt)|s_waitcnt")
CORPUS = sorted(path.stem for path in Path(__file__).with_name("clang").glob("*.cl"))


def mutations(code):
    """The addresses to delete together: a wait, or a barrier's signal and its wait."""
    for position, instruction in enumerate(code):
        if WAIT.match(instruction.mnemonic) or instruction.mnemonic == "s_barrier":
            yield position, [instruction.address]
        elif instruction.mnemonic == "s_barrier_signal":
            wait = next(each for each in code[position:] if each.mnemonic == "s_barrier_wait")
            yield position, [instruction.address, wait.address]


def count_deletions(code_object, launch, emulator_tools):
    device = EmulatorDevice(lambda: emulator_tools, Options(step_limit=1_000_000))
    original = device.run(code_object, launch)
    assert (original.fault, original.warnings) == (None, [])
    code = [*disassemble(code_object.data, emulator_tools.objdump, launch.chip).values()]
    counts = Counter()
    for position, addresses in mutations(code):
        outcome = device.run(CodeObject(without(code_object.data, *addresses)), launch)
        if outcome.fault or outcome.warnings:
            counts["caught"] += 1
            continue
        for buffer, contents in original.contents.items():
            assert outcome.contents[buffer].tobytes() == contents.tobytes(), code[position]
        reason = why_harmless(code, position, launch, lambda at: is_reached(device, code_object, launch, at))
        assert reason, code[position]
        counts[reason] += 1
    print(launch.kernel, dict(counts))
    return counts
