"""Makes a PyTorch that has no AMD GPU answer to "cuda", as its build for ROCm does."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import torch

from . import cuda, generators, hip, storages, tensors

_backward = threading.local()


def install() -> None:
    torch.version.hip, torch.version.cuda = hip.DEVICE["hip_version"], None
    # It would compile for the CPU, and so leave out the user's kernels.
    os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")
    vars(torch.cuda).update(cuda.CUDA)
    if hasattr(torch, "accelerator"):
        vars(torch.accelerator).update(
            cuda.ACCELERATOR,
            current_accelerator=lambda *_, **__: torch.device("cuda"),
            current_device_index=lambda: 0,
            set_device_index=cuda.set_device,
        )
    vars(torch._C).update(_cuda_getCurrentRawStream=lambda _: 0)
    vars(torch).update(Generator=generators.Generator)
    _wrap(torch.UntypedStorage, "data_ptr", lambda _: storages.address_of_storage)
    torch.serialization.register_package(0, _tag_storage, _restore_storage)

    tensors.EmulatedGpu().__enter__()
    _wrap(threading.Thread, "_bootstrap_inner", tensors.watching)
    _wrap(torch.autograd, "_engine_run_backward", _running_backward)
    for name in ("apply", "apply_boxed"):
        _wrap(torch.autograd.function.BackwardCFunction, name, _placing_gradients)
    _wrap(torch.library.Library, "impl", _registering_for_the_cpu)
    _wrap(torch.autocast, "__init__", _casting_on_the_cpu)
    for name in ("is_autocast_enabled", "get_autocast_dtype"):
        _wrap(torch, name, _asking_the_cpu)


def _wrap(owner: Any, name: str, wrapper: Callable[[Any], Any]) -> None:
    """Not every release of PyTorch has each of these."""
    if hasattr(owner, name):
        setattr(owner, name, wrapper(getattr(owner, name)))


def _tag_storage(storage: Any) -> str | None:
    return "cuda:0" if storages.place_of(storage) == "cuda" else None


def _restore_storage(storage: Any, location: str) -> Any:
    if not location.startswith("cuda"):
        return None
    storages.put(storage, "cuda")
    return storage


def _running_backward(run: Callable[..., Any]) -> Callable[..., Any]:
    def run_backward(outputs: Any, *args: Any, **kwargs: Any) -> Any:
        _backward.is_on_gpu = any(map(storages.is_on_gpu, tensors.tensors_in(outputs)))
        with tensors.EmulatedGpu():
            return run(outputs, *args, **kwargs)

    return run_backward


def _placing_gradients(apply: Callable[..., Any]) -> Callable[..., Any]:
    """The engine makes gradients out of the mode's sight. They are where the loss is."""

    def backward(context: Any, *gradients: Any) -> Any:
        if getattr(_backward, "is_on_gpu", False):
            for gradient in tensors.tensors_in(gradients):
                storages.put(storages.of(gradient), "cuda")
        return apply(context, *gradients)

    return backward


def _registering_for_the_cpu(register: Callable[..., Any]) -> Callable[..., Any]:
    """A custom operator gets one kernel for the CPU, which chooses between the user's two."""
    kernels: dict[tuple[object, str], dict[str, Any]] = {}

    def impl(library: Any, name: Any, kernel: Any, dispatch_key: str = "", **kwargs: Any) -> Any:
        key = dispatch_key or library.dispatch_key
        if library.ns in ("aten", "prims") or kernel is torch.library.fallthrough_kernel:
            return register(library, name, kernel, dispatch_key, **kwargs)
        if key not in ("CPU", "CUDA"):
            return register(library, name, tensors.watching(kernel), dispatch_key, **kwargs)
        choices = kernels.setdefault((library, str(name)), {})
        is_first, choices[key] = not choices, tensors.watching(kernel)

        def choose(*args: Any, **named: Any) -> Any:
            is_on_gpu = any(map(storages.is_on_gpu, tensors.tensors_in((args, named))))
            return choices.get("CUDA" if is_on_gpu else "CPU", choices[key])(*args, **named)

        return register(library, name, choose, "CPU", **kwargs) if is_first else None

    return impl


def _casting_on_the_cpu(initialise: Callable[..., None]) -> Callable[..., None]:
    def init(self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any) -> None:
        if device_type == "cuda":
            device_type, dtype = "cpu", dtype or torch.float16
        initialise(self, device_type, dtype, *args, **kwargs)

    return init


def _asking_the_cpu(ask: Callable[[str], Any]) -> Callable[..., Any]:
    @functools.wraps(ask)
    def ask_for(device_type: str = "cuda") -> Any:
        return ask("cpu" if device_type == "cuda" else device_type)

    return ask_for
