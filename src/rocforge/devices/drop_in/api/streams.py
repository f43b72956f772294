"""Streams, events, and graphs that are captured from streams."""

import contextlib
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from rocforge.devices.drop_in import launching
from rocforge.devices.drop_in.api.table import Handle, Int, Pointer, Uint, exported
from rocforge.devices.drop_in.errors import Code, HipError
from rocforge.devices.drop_in.runtime import Graph, Runtime, Stream

_DISABLE_TIMING = 2


@dataclass
class Event:
    flags: int = 0
    milliseconds: float | None = None
    capture: Graph | None = None  # that in which it was last recorded


@exported()
def hipStreamCreateWithPriority(hip: Runtime, out: Pointer, flags: Uint, priority: Int) -> None:
    hip.put(out, hip.add(Stream(flags, min(max(priority, -1), 1))))


@exported()
def hipStreamCreateWithFlags(hip: Runtime, out: Pointer, flags: Uint) -> None:
    hip.put(out, hip.add(Stream(flags)))


@exported()
def hipStreamCreate(hip: Runtime, out: Pointer) -> None:
    hip.put(out, hip.add(Stream()))


@exported()
def hipStreamDestroy(hip: Runtime, stream: Handle) -> None:
    hip.remove(stream, Stream)


@exported()
def hipStreamGetFlags(hip: Runtime, stream: Handle, out: Pointer) -> None:
    hip.put(out, hip.get(stream, Stream).flags, 4)


@exported()
def hipStreamGetPriority(hip: Runtime, stream: Handle, out: Pointer) -> None:
    hip.put(out, hip.get(stream, Stream).priority, 4)


@exported()
def hipStreamGetDevice(hip: Runtime, stream: Handle, out: Pointer) -> None:
    hip.get(stream, Stream)
    hip.put(out, 0, 4)


@exported()
def hipGetStreamDeviceId(hip: Runtime) -> int:
    return 0


@exported()
def hipDeviceGetStreamPriorityRange(hip: Runtime, least: Pointer, greatest: Pointer) -> None:
    for out, value in ((least, 1), (greatest, -1)):
        if out:
            hip.put(out, value, 4)


@exported("hipStreamQuery")
def hipStreamSynchronize(hip: Runtime, stream: Handle) -> None:
    if hip.get(stream, Stream).capture:
        raise HipError(Code.hipErrorStreamCaptureUnsupported, "the stream is being captured")
    hip.wait()


@exported()
def hipStreamWaitEvent(hip: Runtime, stream: Handle, event: Handle) -> None:
    """There is nothing to wait for, but the stream joins a capture that is under way."""
    waiting, graph = hip.get(stream, Stream), hip.get(event, Event).capture
    if graph and _capturing(hip, graph):
        waiting.capture = graph


@exported()
def hipLaunchHostFunc(hip: Runtime, stream: Handle, function: Pointer, data: Pointer) -> None:
    hip.enqueue(stream, lambda: hip.client.call(function, data))


@exported()
def hipStreamAddCallback(hip: Runtime, stream: Handle, function: Pointer, data: Pointer) -> None:
    hip.enqueue(stream, lambda: hip.client.call(function, stream, Code.hipSuccess, data))


@exported()
def hipEventCreateWithFlags(hip: Runtime, out: Pointer, flags: Uint) -> None:
    hip.put(out, hip.add(Event(flags)))


@exported()
def hipEventCreate(hip: Runtime, out: Pointer) -> None:
    hip.put(out, hip.add(Event()))


@exported()
def hipEventDestroy(hip: Runtime, event: Handle) -> None:
    hip.remove(event, Event)


@exported("hipEventRecordWithFlags")
def hipEventRecord(hip: Runtime, event: Handle, stream: Handle) -> None:
    found = hip.get(event, Event)
    found.capture = hip.get(stream, Stream).capture

    def read_the_clock() -> None:
        hip.milliseconds += launching.MILLISECONDS_A_STEP
        found.milliseconds = hip.milliseconds

    hip.enqueue(stream, read_the_clock)


@contextlib.contextmanager
def between_events(hip: Runtime, start: int, stop: int, stream: int) -> Iterator[None]:
    """Records those of the two that are given."""
    if start:
        hipEventRecord(hip, start, stream)
    yield
    if stop:
        hipEventRecord(hip, stop, stream)


@exported("hipEventQuery")
def hipEventSynchronize(hip: Runtime, event: Handle) -> None:
    hip.get(event, Event)
    hip.wait()


@exported()
def hipEventElapsedTime(hip: Runtime, out: Pointer, start: Handle, stop: Handle) -> None:
    first, last = hip.get(start, Event), hip.get(stop, Event)
    is_untimed = (first.flags | last.flags) & _DISABLE_TIMING
    if is_untimed or first.milliseconds is None or last.milliseconds is None:
        raise HipError(Code.hipErrorInvalidHandle, "an event was not recorded, or has no timing")
    hip.put(out, struct.pack("<f", last.milliseconds - first.milliseconds))


def _capturing(hip: Runtime, graph: Graph) -> list[Stream]:
    return [stream for stream in hip.streams() if stream.capture is graph]


@exported()
def hipStreamBeginCapture(hip: Runtime, stream: Handle) -> None:
    if not stream:
        raise HipError(Code.hipErrorStreamCaptureUnsupported, "the null stream cannot be captured")
    if hip.get(stream, Stream).capture:
        raise HipError(Code.hipErrorIllegalState, "the stream is being captured already")
    hip.get(stream, Stream).capture = Graph()


@exported()
def hipStreamEndCapture(hip: Runtime, stream: Handle, out: Pointer) -> None:
    if not (graph := hip.get(stream, Stream).capture):
        raise HipError(Code.hipErrorIllegalState, "the stream is not being captured")
    for each in _capturing(hip, graph):
        each.capture = None
    hip.put(out, hip.add(graph))


@exported()
def hipStreamIsCapturing(hip: Runtime, stream: Handle, out: Pointer) -> None:
    hip.put(out, bool(hip.get(stream, Stream).capture), 4)


@exported("hipGraphInstantiateWithFlags", "hipGraphClone")
def hipGraphInstantiate(hip: Runtime, out: Pointer, graph: Handle) -> None:
    hip.put(out, hip.add(Graph(list(hip.get(graph, Graph).works))))


@exported()
def hipGraphLaunch(hip: Runtime, graph: Handle, stream: Handle) -> None:
    for work in hip.get(graph, Graph).works:
        hip.enqueue(stream, work)


@exported("hipGraphExecDestroy")
def hipGraphDestroy(hip: Runtime, graph: Handle) -> None:
    hip.remove(graph, Graph)
