"""Offers the emulator to other processes as their GPU, for as long as a `with` block lasts."""

import contextlib
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.devices.drop_in import library, properties
from rocforge.devices.drop_in.journal import Entry, Finding, Journal

# A process that has no handler for it yet ignores it.
INTERRUPT = signal.SIGURG

_FLYDSL_LINES = "FLYDSL_DEBUG_ENABLE_DEBUG_INFO"
_GUEST = Path(__file__).with_name("guest")


class Setup(msgspec.Struct, frozen=True):
    """What every worker is told. The paths are absolute. `save_in` is for faulting launches."""

    chip: str
    objdump: str
    core: str
    library: str
    allow: tuple[str, ...] = ()
    step_limit: int = 0
    iterate_bounds: str = "blind"
    trace_tdm: bool = False
    save_in: str = ""

    @classmethod
    def load(cls, folder: Path) -> "Setup":
        return msgspec.json.decode((folder / "setup.json").read_bytes(), type=cls)


@dataclass(frozen=True)
class Emulation:
    """`folder` has the socket and the journal, and `bin` and `lib` as a ROCm has."""

    folder: Path
    setup: Setup
    server: process.Server
    hides_real_hip: bool

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """What to add to a command's environment, which has `inherited` so far."""
        first = {
            "PATH": self.folder / "bin",
            "LD_LIBRARY_PATH": self.folder / "lib",
            "PYTHONPATH": _GUEST,
        }
        if self.hides_real_hip:  # a program's own RPATH may lead to it, and that comes first
            first["LD_PRELOAD"] = self.folder / "lib" / library.FILE
        inherited = {"PATH": os.defpath, **inherited}
        return {
            **{
                name: os.pathsep.join(filter(None, [str(ours), inherited.get(name)]))
                for name, ours in first.items()
            },
            "ROCFORGE_EMULATION": str(self.folder),
            # Triton compiles this path into a module that it caches, so it is the lasting one.
            "TRITON_LIBHIP_PATH": self.setup.library,
            "TRITON_DEFAULT_BACKEND": "amd",
            "FLYDSL_GPU_ARCH": self.setup.chip,
            # For source lines in reports.
            _FLYDSL_LINES: inherited.get(_FLYDSL_LINES, "1"),
        }

    def interrupt(self) -> None:
        """Ends the launches that are running, so that their processes can heed a signal."""
        self.server.signal_all(INTERRUPT)

    def finish(self) -> Iterator[Entry]:
        """Takes the GPU away, and tells all that happened on it."""
        if self.server.finish():
            yield Finding(
                is_fault=True,
                kind="emulator-failure",
                kernel="",
                message="a process of the emulator ended early, so faults may have been missed",
                hint="see its message above; if it was killed, memory may have run out",
            )
        yield from Journal(self.folder).read()


@contextlib.contextmanager
def start(setup: Setup, hides_real_hip: bool) -> Iterator[Emulation]:
    with tempfile.TemporaryDirectory(prefix="rocforge-emulate-") as name:
        folder = Path(name).absolute()
        if os.pathsep in f"{folder}{_GUEST}":
            raise UsageError(
                f"a search path cannot name {folder} and {_GUEST}, for the colon",
                "choose another TMPDIR, or install rocforge elsewhere",
            )
        _furnish(folder, setup)
        with _listen(folder) as listener:
            argv = [sys.executable, "-m", f"{__package__}.server", str(listener.fileno())]
            # In its own folder, it must still import what we would.
            path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
            server = process.Server(argv, folder, {"PYTHONPATH": path}, listener.fileno())
        with server:
            yield Emulation(folder, setup, server, hides_real_hip)


def _furnish(folder: Path, setup: Setup) -> None:
    device = {
        "name": properties.name_of(setup.chip),
        "hip_version": ".".join(map(str, properties.HIP_VERSION)),
        **{name: each.value for name, each in properties.numbers_of(setup.chip).items()},
    }
    (folder / "setup.json").write_bytes(msgspec.json.encode(msgspec.to_builtins(setup) | device))
    (folder / "lib").mkdir()
    for name in library.SONAMES:
        (folder / "lib" / name).symlink_to(setup.library)
    (folder / "bin").mkdir()
    for name in ("rocm_agent_enumerator", "amdgpu-arch"):
        (folder / "bin" / name).write_text(f"#!/bin/sh\necho {setup.chip}\n")
        (folder / "bin" / name).chmod(0o700)


def _listen(folder: Path) -> socket.socket:
    """Through a descriptor, as the address of a socket has room for little."""
    listener, opened = socket.socket(socket.AF_UNIX), os.open(folder, os.O_PATH)
    try:
        listener.bind(f"/proc/self/fd/{opened}/socket")
    finally:
        os.close(opened)
    listener.listen(socket.SOMAXCONN)
    return listener
