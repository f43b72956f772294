"""Stops whole process groups: at a time limit, on a failure or a signal, and after a kill."""

import contextlib
import os
import re
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

_GRACE_SECONDS = 3.0

_running_groups: set[int] = set()
_stopping = threading.Event()
_marks: set[str] = set()


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or SIGHUP. Raised so that `finally` blocks run for all three."""

    def __init__(self, signal_number: int) -> None:
        self.exit_code = 128 + signal_number


def interruptible() -> contextlib.AbstractContextManager[None]:
    """Turn the signals that ask for a stop into `Interrupted`."""

    def interrupt(number: int) -> None:
        raise Interrupted(number)

    return handling(interrupt)


@contextlib.contextmanager
def handling(on_signal: Callable[[int], None]) -> Iterator[None]:
    """Hands the signals that ask for a stop to a function."""
    wanted = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        wanted.append(signal.SIGHUP)
    previous = {number: signal.signal(number, lambda n, _: on_signal(n)) for number in wanted}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def everything() -> Iterator[None]:
    """Stops every running group, and meanwhile any that another thread starts."""
    _stopping.set()
    try:
        _stop(set(_running_groups))
        yield
    finally:
        _stopping.clear()


@contextlib.contextmanager
def process_group(group: int, timeout: float | None) -> Iterator[threading.Event]:
    """Stops the group on the way out, or at the timeout, which sets the event."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        _stop({group})

    timer = threading.Timer(timeout or 0, expire)
    _running_groups.add(group)
    try:
        if _stopping.is_set():
            raise Interrupted(signal.SIGTERM)
        if timeout:
            timer.start()
        yield expired
    finally:
        timer.cancel()
        _stop({group})
        _running_groups.discard(group)


@contextlib.contextmanager
def marking() -> Iterator[str]:
    """A mark that the processes started meanwhile, and theirs, carry in their environment."""
    mark = f"ROCFORGE_MARK_{uuid.uuid4().hex}"
    _marks.add(mark)
    try:
        yield mark
    finally:
        _marks.discard(mark)


def marks() -> dict[str, str]:
    return dict.fromkeys(_marks.copy(), "1")


def stop_marked(mark: str) -> None:
    """Stops what a killed rocforge left running, and returns once it has all ended."""
    if re.fullmatch("ROCFORGE_MARK_[0-9a-f]{32}", mark):
        while groups := _groups_with(f"{mark}=1".encode()) - {os.getpgrp()}:
            if not _signal(groups, 0):
                return
            _stop(groups)


def _groups_with(variable: bytes) -> set[int]:
    groups = set()
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if variable in (folder / "environ").read_bytes().split(b"\0"):
                groups.add(os.getpgid(int(folder.name)))
    return groups - {0}  # a group from outside our namespace


def _stop(groups: set[int]) -> None:
    """SIGTERM first, as Ninja passes it on to the groups that it started. Then SIGKILL."""
    deadline = time.monotonic() + _GRACE_SECONDS
    try:
        groups = _signal(groups, signal.SIGTERM)
        while groups and time.monotonic() < deadline:
            time.sleep(0.02)
            groups = {group for group in groups if _is_alive(group)}
    finally:
        _signal(groups, signal.SIGKILL)


def _signal(groups: set[int], number: int) -> set[int]:
    reached = set()
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.add(group)
    return reached


def _is_alive(group: int) -> bool:
    """Whether the group has a member other than a zombie, which a signal cannot tell."""
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _parent, its_group = stat.read_text().rpartition(")")[2].split()[:3]
            if int(its_group) == group and state != "Z":
                return True
    return False
