"""All that HIP remembers of one process."""

import collections
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from rocforge.devices.drop_in.client import Client
from rocforge.devices.drop_in.emulation import Setup
from rocforge.devices.drop_in.errors import Code, HipError, Refusal
from rocforge.devices.drop_in.journal import Finding, Journal
from rocforge.devices.drop_in.memory import Buffer, Memory
from rocforge.emulator import session
from rocforge.emulator.tools import Tools
from rocforge.gpu.code_object import Kernel

T = TypeVar("T")
Work = Callable[[], None]

# The null stream, hipStreamLegacy and hipStreamPerThread.
_DEFAULT_STREAMS = (0, 1, 2)


@dataclass(eq=False)
class Module:
    loaded: session.Module
    image: Buffer
    functions: dict[str, int] = field(default_factory=dict)  # their handles


@dataclass(frozen=True)
class Function:
    module: Module
    kernel: Kernel


@dataclass(eq=False)
class FatBinary:
    """The device code in a program that was compiled from HIP. It is loaded when first used."""

    address: int
    module: Module | None = None
    managed: dict[str, int] = field(default_factory=dict)  # the addresses of such variables


@dataclass(eq=False)
class Graph:
    works: list[Work] = field(default_factory=list)


@dataclass(eq=False)
class Stream:
    flags: int = 0
    priority: int = 0
    capture: Graph | None = None


@dataclass(eq=False)
class Thread:
    last_error: Code = Code.hipSuccess
    configurations: list[bytes] = field(default_factory=list)  # of launches with <<< >>>


class Runtime:
    def __init__(self, client: Client, folder: Path) -> None:
        self.client, self.setup = client, Setup.load(folder)
        self.journal = Journal(folder)
        tools = Tools(Path(self.setup.objdump), Path(self.setup.core))
        self.session = session.Session(tools)
        self.memory = Memory(self.session, client, keeps_originals=bool(self.setup.save_in))
        self.threads: dict[int, Thread] = collections.defaultdict(Thread)
        self.thread = Thread()  # whose call this is
        self.fat_binaries: dict[int, FatBinary] = {}
        # The names of kernels and variables, by the addresses that stand for them on the host.
        self.symbols: dict[int, tuple[FatBinary, str]] = {}
        self.reasons: dict[int, str] = {}  # for the latest error with each code
        self.limits = {0: 16 << 10, 1: 4 << 20, 2: 0}  # stack, printf buffer and heap
        self.milliseconds = 0.0
        # A fault that the next wait is to return, and the test that it belongs to.
        self.unawaited: tuple[HipError, str] | None = None
        self.is_interrupted = False
        self.objects: dict[int, object] = {}
        self._default_streams = {handle: Stream() for handle in _DEFAULT_STREAMS}
        # A handle that a forked child inherits must not name one of the child's own objects.
        self._handles = itertools.count((os.getpid() << 32) + 16, 16)
        self._texts: dict[str, int] = {}
        self._shown: set[tuple[object, ...]] = set()

    def add(self, thing: object) -> int:
        """Gives it a handle."""
        handle = next(self._handles)
        self.objects[handle] = thing
        return handle

    def get(self, handle: int, kind: type[T]) -> T:
        thing = self.objects.get(handle) or self._default_streams.get(handle)
        if not isinstance(thing, kind):
            raise Refusal(
                Code.hipErrorInvalidHandle,
                f"{handle:#x} is no {kind.__name__.lower()} of this process; "
                "it was destroyed, or made before a fork",
            )
        return thing

    def remove(self, handle: int, kind: type[T]) -> T:
        thing = self.get(handle, kind)
        if not self.objects.pop(handle, None):
            raise HipError(Code.hipErrorInvalidHandle, "a default stream cannot be destroyed")
        return thing

    def streams(self) -> list[Stream]:
        things = [*self.objects.values(), *self._default_streams.values()]
        return [thing for thing in things if isinstance(thing, Stream)]

    def put(self, pointer: int, value: int | bytes, size: int = 8) -> None:
        """Fills in a result."""
        if not pointer:
            raise HipError(Code.hipErrorInvalidValue, "the pointer for a result is null")
        if isinstance(value, int):
            value = value.to_bytes(size, "little", signed=value < 0)
        self.client.write(pointer, value)

    def lasting_text(self, text: str) -> int:
        """The address of a copy in the process, which is never freed."""
        if text not in self._texts:
            data = text.encode(errors="replace") + b"\0"
            self._texts[text] = self.client.map(len(data))
            self.client.write(self._texts[text], data)
        return self._texts[text]

    def enqueue(self, stream: int, work: Work) -> None:
        """Work is done at once, which is an order that every stream allows, or else captured."""
        if graph := self.get(stream, Stream).capture:
            graph.works.append(work)
        else:
            work()

    def wait(self) -> None:
        """Returns a fault where a GPU would. Unlike a GPU, it does so once, and works on."""
        unawaited, self.unawaited = self.unawaited, None
        if unawaited and unawaited[1] == self.client.current_test():
            raise unawaited[0]

    def record(self, finding: Finding) -> None:
        """Puts it in the journal. A fault is also shown at once, unless it has been already."""
        finding.test = self.client.current_test()
        self.journal.add(finding)
        place = (finding.kind, finding.kernel, finding.source, finding.test)
        if finding.is_fault and place not in self._shown:
            self._shown.add(place)
            self.client.print(f"rocforge: {finding.report}\n", is_error=True)
