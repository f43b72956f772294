"""Answers the HIP calls of one process."""

import contextlib
import os
import select
import signal
import socket
import sys
import threading
import traceback
from pathlib import Path

from rocforge.devices.drop_in import api
from rocforge.devices.drop_in.client import Call, Client
from rocforge.devices.drop_in.emulation import INTERRUPT
from rocforge.devices.drop_in.errors import Code, HipError, Refusal
from rocforge.devices.drop_in.journal import Finding
from rocforge.devices.drop_in.runtime import Runtime


def serve(connection: socket.socket, folder: Path) -> None:
    hip = Runtime(Client(connection), folder)
    signal.signal(INTERRUPT, lambda *_: setattr(hip, "is_interrupted", True))
    threading.Thread(target=_end_with, args=(connection,), daemon=True).start()
    with contextlib.suppress(ConnectionError):
        while True:
            call = hip.client.next_call()
            hip.thread, hip.is_interrupted = hip.threads[call.thread], False
            hip.client.finish_call(_answer(hip, call))


def _end_with(connection: socket.socket) -> None:
    """Ends the worker, even during a launch, once its process or the whole emulation has ended."""
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    poll.register(sys.stdin, select.POLLHUP)
    poll.poll()
    os._exit(0)


def _answer(hip: Runtime, call: Call) -> int:
    try:
        return _dispatch(hip, call)
    except HipError as error:
        if isinstance(error, Refusal):
            # MLIR's runner, and FlyDSL's copy of it, only print an error, so no test can see it.
            is_fault, message = hip.client.caller().startswith("mgpu"), f"{call.name} gave {error}"
            hip.record(Finding(is_fault, "refused-call", "", message, report=message))
        hip.thread.last_error, hip.reasons[error.code] = error.code, error.reason
        return error.code


def _dispatch(hip: Runtime, call: Call) -> int:
    try:
        return api.run(hip, call)
    except (HipError, ConnectionError):
        raise
    except MemoryError:
        raise Refusal(Code.hipErrorOutOfMemory, "the host has too little memory") from None
    except NotImplementedError as error:
        message = f"the emulated HIP does not implement {error}"
        hint = "the program may well be right; add what is missing to rocforge.devices.drop_in.api"
        hip.record(Finding(True, "unsupported-call", "", message, hint, message))
        raise HipError(Code.hipErrorNotSupported, message) from None
    except Exception as error:  # a defect of ours must not pass for the kernel's success
        message = f"{call.name} failed inside rocforge: {error!r}"
        report = f"{message}\n{traceback.format_exc()}"
        hip.record(Finding(True, "emulator-failure", "", message, "please report it", report))
        raise HipError(Code.hipErrorUnknown, message) from None
