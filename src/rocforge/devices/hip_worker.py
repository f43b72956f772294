"""Runs one launch through HIP's module API, in a process that can be killed if the GPU hangs.

It takes a folder that holds `request.json`, `code` and a file for each buffer. It rewrites those
buffers, and writes `result.json` last.
"""

import ctypes
import json
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

_HOST_TO_DEVICE, _DEVICE_TO_HOST = 1, 2
_4_GIB = 1 << 32
_COOPERATIVE, _CLUSTER_DIMENSION = 2, 4


class _Attribute(ctypes.Structure):
    """A hipLaunchAttribute."""

    _fields_ = (("id", c_int), ("padding", c_int), ("value", c_uint * 16))


class _LaunchConfig(ctypes.Structure):
    """A HIP_LAUNCH_CONFIG. The sizes are the grid's, the block's and the dynamic LDS."""

    _fields_ = (
        ("sizes", c_uint * 7),
        ("stream", c_void_p),
        ("attributes", c_void_p),
        ("attribute_count", c_uint),
    )


class _Stop(Exception):
    def __init__(self, status: str, message: str) -> None:
        self.result = {"status": status, "message": message}


class _Hip:
    def __init__(self, libraries: list[str]) -> None:
        problems = []
        for library in libraries:
            try:
                self._library = ctypes.CDLL(library)
            except OSError as error:
                problems.append(str(error))
            else:
                self._library.hipGetErrorName.restype = c_char_p
                return
        raise _Stop("unusable", problems[0])

    def has(self, function: str) -> bool:
        return hasattr(self._library, function)

    def succeeds(self, function: str, *arguments: object) -> bool:
        return not getattr(self._library, function)(*arguments)

    def call(self, function: str, *arguments: object, otherwise: str = "failed") -> None:
        if code := getattr(self._library, function)(*arguments):
            name = (self._library.hipGetErrorName(code) or b"an unknown error").decode()
            raise _Stop(otherwise, f"{function} gave {name}")


def _select_gpu(hip: _Hip, buses: list[str]) -> None:
    """HIP numbers the GPUs in its own way, and leaves out those that the user has hidden."""
    hip.call("hipInit", 0, otherwise="unusable")
    number = c_int(0)
    found = (hip.succeeds("hipDeviceGetByPCIBusId", byref(number), bus.encode()) for bus in buses)
    if buses and not any(found):
        raise _Stop("unusable", f"HIP does not see the GPU at {', '.join(buses)}")
    hip.call("hipSetDevice", number, otherwise="unusable")


def _allocate(hip: _Hip, size: int, straddle: int | None) -> int:
    pointer = c_void_p()
    if straddle is None:
        hip.call("hipMalloc", byref(pointer), c_size_t(max(size, 1)))
        return pointer.value or 0
    # Any 4 GiB of addresses hold a boundary.
    if not hip.succeeds("hipMalloc", byref(pointer), c_size_t(size + _4_GIB)):
        raise _Stop("skipped", "the GPU has no 4 GiB to spare, which straddle_4gib takes")
    start = pointer.value or 0
    return start + -(start + straddle) % _4_GIB


def _variable(hip: _Hip, module: c_void_p, name: str) -> int:
    pointer, size = c_void_p(), c_size_t()
    hip.call("hipModuleGetGlobal", byref(pointer), byref(size), module, name.encode())
    return pointer.value or 0


def _bytes_of(arg: dict[str, Any], addresses: dict[str, int]) -> bytes:
    if "buffer" in arg:
        return bytes(c_void_p(addresses[arg["buffer"]] + arg["offset"]))
    return bytes.fromhex(arg["bytes"])


def _launch(folder: Path, request: dict[str, Any]) -> None:
    hip = _Hip(request["libraries"])
    _select_gpu(hip, request["buses"])
    if "kernel" not in request:  # only whether HIP can use the GPU was asked
        return
    module, kernel, code = c_void_p(), c_void_p(), (folder / "code").read_bytes()
    hip.call("hipModuleLoadData", byref(module), code)
    hip.call("hipModuleGetFunction", byref(kernel), module, request["kernel"].encode())

    lengths = {name: (folder / name).stat().st_size for name in request["buffers"]}
    addresses = {
        name: _variable(hip, module, request["variables"][name])
        if name in request["variables"]
        else _allocate(hip, lengths[name], straddle)
        for name, straddle in request["buffers"].items()
    }

    def add_addresses(data: "ctypes.Array[ctypes.c_char]", holder: str | int, sign: int) -> None:
        for its_holder, at, target in request["pointers"]:
            if its_holder == holder:
                ctypes.c_uint64.from_buffer(data, at).value += sign * addresses[target]

    for name, address in addresses.items():
        data = ctypes.create_string_buffer(lengths[name])
        with (folder / name).open("rb") as file:
            file.readinto(data)
        add_addresses(data, name, 1)
        hip.call("hipMemcpy", c_void_p(address), data, c_size_t(len(data)), _HOST_TO_DEVICE)
        del data  # so that the host holds one buffer at a time
    values = [ctypes.create_string_buffer(_bytes_of(arg, addresses)) for arg in request["args"]]
    for number, value in enumerate(values):
        add_addresses(value, number, 1)
    pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
    sizes = (*request["grid"], *request["block"], request["dynamic_lds"])
    if request["cooperative"] and not request["cluster"]:
        hip.call("hipModuleLaunchCooperativeKernel", kernel, *map(c_uint, sizes), None, pointers)
    elif not request["cluster"]:
        hip.call("hipModuleLaunchKernel", kernel, *map(c_uint, sizes), None, pointers, None)
    elif hip.has("hipDrvLaunchKernelEx"):
        attributes = (_Attribute * 2)(
            _Attribute(id=_CLUSTER_DIMENSION, value=tuple(request["cluster"])),
            _Attribute(id=_COOPERATIVE, value=(request["cooperative"],)),
        )
        config = _LaunchConfig(sizes, None, ctypes.addressof(attributes), len(attributes))
        hip.call("hipDrvLaunchKernelEx", byref(config), kernel, pointers, None)
    else:
        raise _Stop("failed", "this HIP has no hipDrvLaunchKernelEx, which a cluster needs")
    hip.call("hipDeviceSynchronize")

    for name, address in addresses.items():
        data = ctypes.create_string_buffer(lengths[name])
        hip.call("hipMemcpy", data, c_void_p(address), c_size_t(len(data)), _DEVICE_TO_HOST)
        add_addresses(data, name, -1)
        (folder / name).write_bytes(data)
        del data


def main(folder: Path) -> None:
    result = {"status": "done"}
    try:
        _launch(folder, json.loads((folder / "request.json").read_text()))
    except _Stop as stop:
        result = stop.result
    except MemoryError:
        result = {"status": "failed", "message": "the host's memory ran out"}
    (folder / "result.tmp").write_text(json.dumps(result))
    (folder / "result.tmp").rename(folder / "result.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
