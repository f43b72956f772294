"""What takes the place of the functions and classes of the same names in `torch.cuda`."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import contextlib
import ctypes
import threading
import types
from collections.abc import Iterator
from typing import Any

import torch

from . import generators, hip
from .tensors import GPU, is_gpu

_DEVICE = hip.DEVICE
_thread = threading.local()


class Stream:
    """Work is done at once, so every stream is HIP's null stream."""

    device, device_index, cuda_stream, stream_id, priority = GPU, 0, 0, 0, 0

    def __init__(self, *_: Any, **__: Any) -> None:
        self._outer: list[Stream] = []

    def __enter__(self) -> Stream:
        self._outer.append(current_stream())
        set_stream(self)
        return self

    def __exit__(self, *_: object) -> None:
        set_stream(self._outer.pop())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    def synchronize(self, *_: Any) -> None:
        return

    wait_event = wait_stream = synchronize


class Event:
    device = GPU

    def __init__(self, *_: Any, **__: Any) -> None:
        self.cuda_event = hip.ask("hipEventCreate")

    def record(self, stream: Stream | None = None) -> None:
        hip.call("hipEventRecord", self.cuda_event, 0)

    def elapsed_time(self, end: Event) -> float:
        handles = self.cuda_event, end.cuda_event
        return float(hip.ask("hipEventElapsedTime", *handles, kind=ctypes.c_float))

    def query(self) -> bool:
        return True

    def synchronize(self, *_: Any) -> None:
        return

    wait = synchronize


class CUDAGraph:
    def __init__(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("rocforge emulate has no torch.cuda.CUDAGraph")


_DEFAULT_STREAM = Stream()


def current_stream(device: Any = None) -> Stream:
    return getattr(_thread, "stream", _DEFAULT_STREAM)


def set_stream(stream: Stream) -> None:
    _thread.stream = stream


def set_device(device: Any) -> None:
    if device not in (None, -1) and not is_gpu(device):
        raise ValueError(f"Expected a cuda device, but got: {device}")


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    set_device(device)
    yield


def get_device_properties(device: Any = None) -> types.SimpleNamespace:
    set_device(device)
    return types.SimpleNamespace(
        name=_DEVICE["name"],
        gcnArchName=_DEVICE["chip"],
        major=_DEVICE["major"],
        minor=_DEVICE["minor"],
        total_memory=_DEVICE["totalGlobalMem"],
        multi_processor_count=_DEVICE["multiProcessorCount"],
        max_threads_per_block=_DEVICE["maxThreadsPerBlock"],
        max_threads_per_multi_processor=_DEVICE["maxThreadsPerMultiProcessor"],
        regs_per_multiprocessor=_DEVICE["regsPerMultiprocessor"],
        shared_memory_per_block=_DEVICE["sharedMemPerBlock"],
        shared_memory_per_block_optin=_DEVICE["sharedMemPerBlockOptin"],
        shared_memory_per_multiprocessor=_DEVICE["sharedMemPerMultiprocessor"],
        warp_size=_DEVICE["warpSize"],
        L2_cache_size=_DEVICE["l2CacheSize"],
        clock_rate=_DEVICE["clockRate"],
        memory_clock_rate=_DEVICE["memoryClockRate"],
        memory_bus_width=_DEVICE["memoryBusWidth"],
        pci_bus_id=_DEVICE["pciBusID"],
        pci_device_id=0,
        pci_domain_id=0,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid="00000000-0000-0000-0000-000000000000",
    )


def _always(value: object) -> Any:
    return lambda *_, **__: value


# These are in torch.accelerator too.
ACCELERATOR: dict[str, Any] = {
    "current_stream": current_stream,
    "device_count": _always(1),
    "is_available": _always(True),
    "set_stream": set_stream,
    **dict.fromkeys(["synchronize", "empty_cache", "reset_peak_memory_stats"], _always(None)),
    # There is no caching allocator to ask.
    **dict.fromkeys(["memory_allocated", "max_memory_allocated"], _always(0)),
    **dict.fromkeys(["memory_reserved", "max_memory_reserved"], _always(0)),
}
CUDA: dict[str, Any] = {
    **ACCELERATOR,
    "CUDAGraph": CUDAGraph,
    "Event": Event,
    "ExternalStream": Stream,
    "Stream": Stream,
    "current_device": _always(0),
    "default_stream": _always(_DEFAULT_STREAM),
    "device": device,
    "device_of": lambda _: contextlib.nullcontext(),
    "get_arch_list": lambda: [_DEVICE["chip"]],
    "get_device_properties": get_device_properties,
    "is_bf16_supported": _always(True),
    "is_current_stream_capturing": _always(False),
    "mem_get_info": _always((_DEVICE["totalGlobalMem"],) * 2),
    "set_device": set_device,
    "stream": lambda stream: stream or contextlib.nullcontext(),
    **dict.fromkeys(["init", "ipc_collect", "_sleep", "set_sync_debug_mode"], _always(None)),
    "reset_max_memory_allocated": _always(None),
    # One generator serves the CPU and the GPU.
    "default_generators": (generators.DEFAULT,),
    "get_rng_state": lambda *_, **__: torch.get_rng_state(),
    "get_rng_state_all": lambda: [torch.get_rng_state()],
    "initial_seed": torch.initial_seed,
    "manual_seed": lambda seed: generators.DEFAULT.manual_seed(int(seed)),
    "manual_seed_all": lambda seed: generators.DEFAULT.manual_seed(int(seed)),
    "set_rng_state": lambda state, *_, **__: torch.set_rng_state(state),
    "set_rng_state_all": lambda states: torch.set_rng_state(states[0]),
}
