"""Runs one launch of the user's process, and records what comes of it."""

import dataclasses
import time
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from rocforge.core.errors import UsageError
from rocforge.devices.drop_in import saving
from rocforge.devices.drop_in.errors import Code, HipError, Refusal
from rocforge.devices.drop_in.journal import Ended, Finding, Started
from rocforge.devices.drop_in.memory import GAP_BYTES, Buffer
from rocforge.devices.drop_in.runtime import Function, Runtime
from rocforge.emulator.options import IterateBounds, Options
from rocforge.gpu.faults import Fault, FaultKind
from rocforge.gpu.geometry import Geometry

# The clock that events read. Its steps are so long that a benchmark takes the fewest repeats that
# it can. Instructions count a little, so that an autotuner makes the same choice on every run.
MILLISECONDS_A_STEP = 1000.0
_MILLISECONDS_AN_INSTRUCTION = 1e-3

_BAD_ADDRESSES = (FaultKind.OUT_OF_BOUNDS, FaultKind.ADDRESS_CARRY, FaultKind.ITERATE_OVERRUN)


def run(hip: Runtime, function: Function, geometry: Geometry, args: Sequence[bytes]) -> None:
    name, began, instructions = function.kernel.name, time.monotonic(), 0
    options = _options(hip, name, args)
    hip.journal.add(Started(name))
    try:
        instructions = hip.session.launch(function.module.loaded, name, geometry, args, options)
        _check_views(hip, name, args)
    except Fault as fault:
        finding = _finding(hip, name, args, fault, is_fault=True)
        try:
            if hip.setup.save_in:
                _save(hip, function, geometry, args, finding)
        finally:
            hip.record(finding)
        is_address = fault.kind in _BAD_ADDRESSES
        code = Code.hipErrorIllegalAddress if is_address else Code.hipErrorLaunchFailure
        hip.unawaited = HipError(code, finding.report), finding.test
        raise hip.unawaited[0] from None
    except UsageError as error:
        raise Refusal(Code.hipErrorInvalidImage, error.with_hint()) from None
    finally:
        hip.memory.end_launch()
        if not hip.is_interrupted:
            hip.journal.add(Ended(name, instructions, time.monotonic() - began))
    hip.milliseconds += MILLISECONDS_A_STEP + instructions * _MILLISECONDS_AN_INSTRUCTION


def _options(hip: Runtime, kernel: str, args: Sequence[bytes]) -> Options:
    def stop_if_interrupted() -> None:
        if hip.is_interrupted:
            raise HipError(Code.hipErrorLaunchFailure, "the launch was interrupted")

    def trace(line: str) -> None:
        hip.client.print(f"{line}\n", is_error=True)

    setup = hip.setup
    return Options(
        step_limit=setup.step_limit or Options.step_limit,
        iterate_bounds=cast(IterateBounds, setup.iterate_bounds),
        on_transfer=trace if setup.trace_tdm else None,
        allow=setup.allow,
        on_warning=lambda fault: hip.record(_finding(hip, kernel, args, fault, is_fault=False)),
        on_output=hip.client.print,
        on_progress=stop_if_interrupted,
    )


def _finding(
    hip: Runtime, kernel: str, args: Sequence[bytes], fault: Fault, is_fault: bool
) -> Finding:
    message, hint = fault.message, fault.hint
    if buffer := next((each for each in hip.memory if each.name == fault.buffer), None):
        message = message.replace(buffer.name, _describe(buffer, args))
    is_near = buffer and -GAP_BYTES < (fault.offset or 0) < buffer.data.size + GAP_BYTES
    if fault.kind in _BAD_ADDRESSES and not is_near and (stale := _freed_argument(hip, args)):
        message = f"the access is in no buffer, and {stale}, which has been freed"
        hint = "keep the memory until the launch has ended"
    fault = dataclasses.replace(fault, message=message, hint=hint)
    return Finding(
        is_fault,
        fault.kind.value,
        kernel,
        message,
        hint,
        report=f"{kernel}: {fault}\nhint: {hint}",
        source=fault.site.source if fault.site else None,
        facts=fault.as_dict(),
    )


def _pointers(args: Sequence[bytes]) -> dict[int, int]:
    """The arguments that may be pointers, by their numbers."""
    return {n: int.from_bytes(arg, "little") for n, arg in enumerate(args) if len(arg) == 8}


def _describe(buffer: Buffer, args: Sequence[bytes]) -> str:
    numbers = [n for n, value in _pointers(args).items() if buffer.address <= value < buffer.end]
    return f"argument {numbers[0]} ({buffer.name})" if numbers else buffer.name


def _freed_argument(hip: Runtime, args: Sequence[bytes]) -> str:
    for number, value in _pointers(args).items():
        for name, addresses in () if hip.memory.overlapping(value) else hip.memory.freed:
            if value in addresses:
                return f"argument {number} points into {name}"
    return ""


def _check_views(hip: Runtime, kernel: str, args: Sequence[bytes]) -> None:
    """A kernel may use all of a tensor's storage, but seldom means to write beside its view."""
    for buffer in hip.memory.used:
        if buffer.viewed is None or len(buffer.viewed) == buffer.data.size:
            continue
        first, last = buffer.viewed.start, buffer.viewed.stop - 1
        for start, flips in buffer.changes():
            changed = start + np.flatnonzero(flips)
            if (outside := changed[(changed < first) | (changed > last)]).size:
                message = (
                    f"byte {outside[0]} of {_describe(buffer, args)} was changed, "
                    f"but the views that kernels were given span only bytes {first} to {last}"
                )
                hint = "check the index and its mask: the storage is larger than the view"
                hip.record(Finding(False, "outside-view", kernel, message, hint))
                break


def _save(
    hip: Runtime, function: Function, geometry: Geometry, args: Sequence[bytes], finding: Finding
) -> None:
    try:
        saved = saving.save(Path(hip.setup.save_in), hip, function, geometry, args, finding)
    except (OSError, MemoryError) as error:
        finding.report += f"\nthe launch could not be saved: {error}"
    else:
        finding.saved = str(saved)
        finding.report += f"\nsaved as {saved}"
