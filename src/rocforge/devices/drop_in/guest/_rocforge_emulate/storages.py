"""Which of PyTorch's storages count as the GPU's, and the addresses at which kernels see them."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import contextlib
import os
import threading
from typing import Any

import torch

from . import hip

_host_address = torch._C.StorageBase.data_ptr
_lending = threading.RLock()


class _Loan:
    """Lives as long as the storage, unless that is resized."""

    def __init__(self, storage: Any, name: str, is_pinned: bool) -> None:
        self.terms = _terms(storage)
        self.address = hip.ask("rocforgeLend", *self.terms[1:], name.encode(), is_pinned)
        self.viewed = range(0)

    def show(self, view: range) -> None:
        hull = self.viewed or view
        hull = range(min(hull.start, view.start), max(hull.stop, view.stop))
        if hull != self.viewed:
            self.viewed = hull
            hip.call("rocforgeLendView", self.address, hull.start, hull.stop)

    def __del__(self) -> None:
        with contextlib.suppress(Exception):  # the interpreter may be half gone
            if self.terms[0] == os.getpid():
                hip.call("rocforgeTakeBack", self.address)

    def __reduce__(self) -> Any:
        return type(None), ()  # a copy of the storage needs a loan of its own


def _terms(storage: Any) -> tuple[int, int, int]:
    return os.getpid(), _host_address(storage), storage.nbytes()


def of(tensor: Any) -> Any:
    """Its storage, or None if it is no plain tensor in the host's memory."""
    with torch._C.DisableTorchFunction():
        if tensor.is_cpu and torch._C._has_storage(tensor):
            with contextlib.suppress(NotImplementedError):  # as under vmap
                return tensor.untyped_storage()
    return None


def place_of(storage: Any) -> str:
    """One of cuda, pinned and cpu."""
    return getattr(storage, "_emulated_place", "cpu")


def is_on_gpu(tensor: Any) -> bool:
    return place_of(of(tensor)) == "cuda"


def put(storage: Any, place: str) -> None:
    if storage is not None:
        storage._emulated_place = place


def address_of_storage(storage: Any) -> int:
    return _lend(storage, "a storage", range(storage.nbytes()))


def address_of(tensor: Any) -> int:
    with torch._C.DisableTorchFunction():
        if place_of(storage := of(tensor)) == "cpu" or not tensor.numel():
            return int(tensor.data_ptr())
        item = tensor.element_size()
        start = tensor.storage_offset() * item
        last = sum((tensor.size(n) - 1) * tensor.stride(n) for n in range(tensor.dim()))
        view = range(start, start + (last + 1) * item)
        name = f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"
    name = f"the {name}" if len(view) == storage.nbytes() else f"the storage of the {name}"
    return _lend(storage, name, view) + int(start)


def _lend(storage: Any, name: str, view: range) -> int:
    if place_of(storage) == "cpu" or not storage.nbytes():
        return int(_host_address(storage))
    with _lending:
        loan = getattr(storage, "_emulated_loan", None)
        if not loan or loan.terms != _terms(storage):
            loan = storage._emulated_loan = None  # the old one ends first
            loan = storage._emulated_loan = _Loan(storage, name, place_of(storage) == "pinned")
        loan.show(view)
        return int(loan.address)
