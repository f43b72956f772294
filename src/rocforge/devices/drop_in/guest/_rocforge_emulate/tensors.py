"""Runs every operation on the CPU, and keeps track of which tensors would be on the GPU."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_map_only

from . import storages

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
_DLPACK_ROCM = 10

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class EmulatedGpu(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    """A result is on the device that the call names, or else on the GPU if any argument is."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func in _SPECIAL:
            return _SPECIAL[func](*args, **kwargs)
        if func in _ON_GPU_ONLY and storages.is_on_gpu(args[0]):
            return _ON_GPU_ONLY[func](*args, **kwargs)
        device = kwargs.get("device")
        if device is None and torch._C._len_torch_function_stack():
            device = _default_device(func)
        if device is None:
            place = "pinned" if kwargs.get("pin_memory") else ""
        elif is_gpu(device):
            place, kwargs["device"] = "cuda", CPU
        else:
            place = "pinned" if kwargs.get("pin_memory") else "cpu"
        if place == "pinned":
            del kwargs["pin_memory"]
        result = (
            _in_single_precision(func, args, kwargs) if func in _SUMS else func(*args, **kwargs)
        )
        if func in _CONVERSIONS and place and args and isinstance(args[0], torch.Tensor):
            return _placed(args[0], result, place)
        if isinstance(result, (torch.Tensor, tuple, list)):
            _place_new(result, (args, kwargs), place)
        return result


def is_gpu(device: Any) -> bool:
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if device.type == "cuda" and device.index:
        raise RuntimeError(f"HIP error: invalid device ordinal: there is no {device}")
    return bool(device.type == "cuda")


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (tuple, list, dict)):
        for each in value.values() if isinstance(value, dict) else value:
            if not isinstance(each, (int, float)):
                yield from tensors_in(each)


def _default_device(func: Any) -> Any:
    """That of `with torch.device(...)` or `set_default_device`, whose mode comes after this one."""
    modes = torch.overrides._get_current_function_mode_stack()
    devices = [mode.device for mode in modes if isinstance(mode, _device.DeviceContext)]
    return devices[0] if devices and func in _device._device_constructors() else None


def _place_new(result: Any, arguments: Any, place: str) -> None:
    """A view, and a tensor that was changed in place, stay where they are."""
    made = [storages.of(each) for each in tensors_in(result)]
    given = [storages.of(each) for each in tensors_in(arguments)] if made else []
    if not place and any(storages.place_of(each) == "cuda" for each in given):
        place = "cuda"
    for storage in made if place else ():
        if not any(storage is each for each in given):
            storages.put(storage, place)


def _placed(source: Any, converted: Any, place: str) -> Any:
    """Going to or from the GPU always makes a copy."""
    storage = storages.of(source)
    if storages.of(converted) is storage:
        if storage is None or (storages.place_of(storage) == "cuda") == (place == "cuda"):
            return converted
        converted = converted.clone()
    storages.put(storages.of(converted), place)
    return converted


def _to(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    is_named = not args or isinstance(args[0], torch.dtype)
    target = kwargs.get("device", kwargs.get("other")) if is_named else args[0]
    if target is None or isinstance(target, torch.Tensor):
        is_for_gpu = storages.is_on_gpu(tensor if target is None else target)
    elif (is_for_gpu := is_gpu(target)) and is_named:
        kwargs["device"] = CPU
    elif is_for_gpu:
        args = (CPU, *args[1:])
    return _placed(tensor, tensor.to(*args, **kwargs), "cuda" if is_for_gpu else "cpu")


def _cuda(tensor: Any, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> Any:
    return _to(tensor, GPU if device is None else device, **kwargs)


def _pin_memory(tensor: Any, *_: Any, **__: Any) -> Any:
    pinned = tensor.clone()
    storages.put(storages.of(pinned), "pinned")
    return pinned


def _device_from(*args: Any, **kwargs: Any) -> Any:
    is_index = len(args) == 1 and isinstance(args[0], int)
    return torch.device("cuda", *args) if is_index else torch.device(*args, **kwargs)


def _parse_to(*args: Any, **kwargs: Any) -> Any:
    """What `Module.to` is asked for."""
    if args and isinstance(args[0], int):
        args = (_device_from(args[0]), *args[1:])
    elif args and isinstance(args[0], torch.Tensor) and storages.is_on_gpu(args[0]):
        args = (GPU, args[0].dtype, *args[1:])
    return torch._C._nn._parse_to(*args, **kwargs)


def _numpy(*_: Any, **__: Any) -> Any:
    raise TypeError(
        "can't convert cuda:0 device type tensor to numpy. "
        "Use Tensor.cpu() to copy the tensor to host memory first."
    )


def _dlpack(tensor: Any, **_: Any) -> Any:
    """A DLTensor starts with the address, and then the type of device."""
    capsule = torch.utils.dlpack.to_dlpack(tensor)
    described = _capsule_pointer(capsule, b"dltensor")
    byte_offset = ctypes.c_uint64.from_address(described + 40).value
    ctypes.c_uint64.from_address(described).value = storages.address_of(tensor) - byte_offset
    ctypes.c_int32.from_address(described + 8).value = _DLPACK_ROCM
    return capsule


def _in_single_precision(func: Any, args: Any, kwargs: Any) -> Any:
    """A GPU keeps these sums in floats. The CPU rounds some at each step, and is slow at others."""
    given = [each for each in tensors_in((args, kwargs)) if each.is_floating_point()]
    types = {each.dtype for each in given}
    is_narrow = types in ({torch.float16}, {torch.bfloat16}) and not torch.is_autocast_enabled(
        "cpu"
    )
    if not is_narrow or kwargs.get("out") is not None or not any(map(storages.is_on_gpu, given)):
        return func(*args, **kwargs)
    args, kwargs = tree_map_only(
        torch.Tensor,
        lambda each: each.float() if each.is_floating_point() else each,
        (args, kwargs),
    )
    return func(*args, **kwargs).to(*types)


def watching(function: Callable[..., Any]) -> Callable[..., Any]:
    """The mode is off within a call that it handles. This turns it on for the user's code there."""

    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if any(
            isinstance(m, EmulatedGpu) for m in torch.overrides._get_current_function_mode_stack()
        ):
            return function(*args, **kwargs)
        with EmulatedGpu():
            return function(*args, **kwargs)

    return watched


_Tensor = torch.Tensor
_CONVERSIONS = (torch.as_tensor, torch.asarray)
_SUMS = {
    getattr(owner, name, None)
    for owner in (torch, _Tensor, torch.nn.functional)
    for name in (
        *("matmul", "__matmul__", "mm", "bmm", "mv", "addmm", "baddbmm", "einsum", "linear"),
        *("layer_norm", "group_norm", "rms_norm", "conv1d", "conv2d", "conv3d"),
        "scaled_dot_product_attention",
    )
}
_SPECIAL: dict[Any, Callable[..., Any]] = {
    _Tensor.to: _to,
    _Tensor.cuda: _cuda,
    _Tensor.cpu: lambda tensor, **kwargs: _to(tensor, CPU, **kwargs),
    _Tensor.type_as: _to,
    _Tensor.data_ptr: storages.address_of,
    _Tensor.pin_memory: _pin_memory,
    _Tensor.is_pinned: lambda tensor: storages.place_of(storages.of(tensor)) == "pinned",
    torch.device: _device_from,
    torch._C._nn._parse_to: _parse_to,
}
_ON_GPU_ONLY: dict[Any, Callable[..., Any]] = {
    _Tensor.device.__get__: lambda _: GPU,
    _Tensor.is_cuda.__get__: lambda _: True,
    _Tensor.is_cpu.__get__: lambda _: False,
    _Tensor.get_device: lambda _: 0,
    _Tensor.record_stream: lambda *_: None,
    _Tensor.numpy: lambda tensor, force=False: (
        _to(tensor, CPU).numpy(force=True) if force else _numpy()
    ),
    _Tensor.__array__: _numpy,
    _Tensor.__dlpack__: _dlpack,
    _Tensor.__dlpack_device__: lambda _: (_DLPACK_ROCM, 0),
}
