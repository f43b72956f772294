"""Allocating, lending, copying and filling memory."""

import struct

from rocforge.core import host
from rocforge.devices.drop_in.api.table import Handle, Int, Pointer, Size, Uint, exported
from rocforge.devices.drop_in.errors import Code, HipError, Refusal
from rocforge.devices.drop_in.memory import GAP_BYTES, Buffer, Origin
from rocforge.devices.drop_in.runtime import Runtime

_PITCH_BYTES = 256
_DIRECTIONS = (0, 1, 2, 3, 4, 1024)
_DEFAULT_DIRECTION = 4
_HOST, _DEVICE, _MANAGED = 1, 2, 3  # as a hipMemoryType
_TYPES = {Origin.PINNED: _HOST, Origin.REGISTERED: _HOST, Origin.MANAGED: _MANAGED}


@exported("hipExtMallocWithFlags", "hipMallocAsync")
def hipMalloc(hip: Runtime, out: Pointer, size: Size) -> None:
    hip.put(out, 0)
    _require_room(size)
    hip.put(out, size and hip.memory.allocate(size).address)


@exported("hipMemAllocPitch")
def hipMallocPitch(hip: Runtime, out: Pointer, pitch: Pointer, width: Size, height: Size) -> None:
    width += -width % _PITCH_BYTES
    hip.put(pitch, width)
    hipMalloc(hip, out, width * height)


@exported("hipHostAlloc", "hipMallocHost", "hipMemAllocHost")
def hipHostMalloc(hip: Runtime, out: Pointer, size: Size) -> None:
    hip.put(out, size and allocate_on_host(hip, "the pinned memory", Origin.PINNED, size))


@exported()
def hipMallocManaged(hip: Runtime, out: Pointer, size: Size) -> None:
    hip.put(out, size and allocate_on_host(hip, "the managed memory", Origin.MANAGED, size))


def allocate_on_host(hip: Runtime, name: str, origin: Origin, size: int) -> int:
    _require_room(size)
    return hip.memory.borrow(name, origin, hip.client.map(size + GAP_BYTES), size).address


def _require_room(size: int) -> None:
    if size > host.memory():
        raise Refusal(Code.hipErrorOutOfMemory, f"{size} bytes are more than the host has")


@exported("hipHostFree", "hipFreeHost")
def hipFree(hip: Runtime, address: Pointer) -> None:
    if address:
        buffer = hip.memory.starting_at(address, Origin.DEVICE, Origin.PINNED, Origin.MANAGED)
        hip.memory.free(buffer)
        if buffer.host:
            hip.client.unmap(buffer.host, buffer.data.size + GAP_BYTES)


@exported()
def hipFreeAsync(hip: Runtime, address: Pointer, stream: Handle) -> None:
    hip.enqueue(stream, lambda: hipFree(hip, address))


@exported()
def hipHostRegister(hip: Runtime, address: Pointer, size: Size) -> None:
    if not (address and size):
        raise HipError(Code.hipErrorInvalidValue, "there is nothing to register")
    hip.memory.borrow("the registered memory", Origin.REGISTERED, address, size)


@exported()
def hipHostUnregister(hip: Runtime, address: Pointer) -> None:
    buffer = hip.memory.overlapping(address)
    if not buffer or buffer.origin is not Origin.REGISTERED:
        raise HipError(Code.hipErrorHostMemoryNotRegistered)
    hip.memory.free(buffer)


@exported()
def hipHostGetDevicePointer(hip: Runtime, out: Pointer, address: Pointer) -> None:
    _holder(hip, address)
    hip.put(out, address)


@exported()
def rocforgeLend(
    hip: Runtime, out: Pointer, address: Pointer, size: Size, name: Pointer, is_pinned: Int
) -> None:
    """Lets kernels use the storage of a tensor, and gives its address on the GPU."""
    origin = Origin.REGISTERED if is_pinned else Origin.TENSOR
    hip.put(out, hip.memory.borrow(hip.client.read_text(name), origin, address, size).address)


@exported()
def rocforgeLendView(hip: Runtime, address: Pointer, start: Size, stop: Size) -> None:
    """Says which bytes of a storage its views span."""
    hip.memory.starting_at(address, Origin.TENSOR, Origin.REGISTERED).viewed = range(start, stop)


@exported()
def rocforgeTakeBack(hip: Runtime, address: Pointer) -> None:
    hip.memory.free(hip.memory.starting_at(address, Origin.TENSOR, Origin.REGISTERED))


def _holder(hip: Runtime, address: int) -> Buffer:
    if not (buffer := hip.memory.overlapping(address)):
        raise HipError(Code.hipErrorInvalidValue, f"address {address:#x} is in no buffer")
    return buffer


@exported()
def hipPointerGetAttribute(hip: Runtime, out: Pointer, attribute: Int, address: Pointer) -> None:
    buffer = _holder(hip, address)
    kind = _TYPES.get(buffer.origin, _DEVICE)
    values = {  # by their numbers as a hipPointer_attribute, with their sizes
        2: (kind, 4),
        3: (address, 8),
        4: (0 if kind == _DEVICE else address, 8),
        8: (kind == _MANAGED, 1),
        9: (0, 4),
        11: (buffer.address, 8),
        12: (buffer.data.size, 4),
    }
    if attribute not in values:
        raise NotImplementedError(f"hipPointerGetAttribute for attribute {attribute}")
    hip.put(out, *values[attribute])


@exported()
def hipPointerGetAttributes(hip: Runtime, out: Pointer, address: Pointer) -> None:
    buffer = hip.memory.overlapping(address)
    kind = _TYPES.get(buffer.origin, _DEVICE) if buffer else 0
    pointers = (address if buffer else 0, address if kind in (_HOST, _MANAGED) else 0)
    hip.put(out, struct.pack("<iiQQiI", kind, 0 if buffer else -2, *pointers, kind == _MANAGED, 0))


@exported()
def hipMemGetAddressRange(hip: Runtime, base: Pointer, size: Pointer, address: Pointer) -> None:
    if not (buffer := hip.memory.overlapping(address)):
        raise HipError(Code.hipErrorNotFound)
    for out, value in ((base, buffer.address), (size, buffer.data.size)):
        if out:
            hip.put(out, value)


@exported()
def hipMemPtrGetInfo(hip: Runtime, address: Pointer, out: Pointer) -> None:
    hip.put(out, _holder(hip, address).data.size)


@exported()
def hipMemcpy2DAsync(
    hip: Runtime,
    target: Pointer,
    target_pitch: Size,
    source: Pointer,
    source_pitch: Size,
    width: Size,
    height: Size,
    direction: Int,
    stream: Handle,
) -> None:
    if direction not in _DIRECTIONS:
        raise Refusal(Code.hipErrorInvalidMemcpyDirection)
    _check_rows(hip, target, target_pitch, width, height)
    _check_rows(hip, source, source_pitch, width, height)

    def copy() -> None:
        for row in range(height):
            hip.memory.copy(target + row * target_pitch, source + row * source_pitch, width)

    hip.enqueue(stream, copy)


def _check_rows(hip: Runtime, address: int, pitch: int, width: int, height: int) -> None:
    if width > pitch:
        raise Refusal(Code.hipErrorInvalidPitchValue, f"a row of {width} bytes is wider")
    if width and height:
        hip.memory.check(address, (height - 1) * pitch + width)


@exported()
def hipMemcpy2D(
    hip: Runtime,
    target: Pointer,
    target_pitch: Size,
    source: Pointer,
    source_pitch: Size,
    width: Size,
    height: Size,
    direction: Int,
) -> None:
    hip.wait()
    hipMemcpy2DAsync(hip, target, target_pitch, source, source_pitch, width, height, direction, 0)


@exported("hipMemcpyWithStream")
def hipMemcpyAsync(
    hip: Runtime, target: Pointer, source: Pointer, size: Size, direction: Int, stream: Handle
) -> None:
    hipMemcpy2DAsync(hip, target, size, source, size, size, 1, direction, stream)


@exported()
def hipMemcpy(hip: Runtime, target: Pointer, source: Pointer, size: Size, direction: Int) -> None:
    hipMemcpy2D(hip, target, size, source, size, size, 1, direction)


@exported("hipMemcpyDtoH", "hipMemcpyDtoD")
def hipMemcpyHtoD(hip: Runtime, target: Pointer, source: Pointer, size: Size) -> None:
    hipMemcpy(hip, target, source, size, _DEFAULT_DIRECTION)


@exported("hipMemcpyDtoHAsync", "hipMemcpyDtoDAsync")
def hipMemcpyHtoDAsync(
    hip: Runtime, target: Pointer, source: Pointer, size: Size, stream: Handle
) -> None:
    hipMemcpyAsync(hip, target, source, size, _DEFAULT_DIRECTION, stream)


def _fill(hip: Runtime, target: int, value: int, width: int, count: int, stream: int) -> None:
    """Writes `count` elements, each of `width` bytes."""
    if count and not hip.memory.check(target, width * count):
        raise Refusal(Code.hipErrorInvalidValue, f"address {target:#x} is in no buffer")
    pattern = value.to_bytes(4, "little")[:width]
    hip.enqueue(stream, lambda: hip.memory.fill(target, pattern, width * count))


@exported("hipMemsetD8Async")
def hipMemsetAsync(hip: Runtime, target: Pointer, value: Uint, count: Size, stream: Handle) -> None:
    _fill(hip, target, value, 1, count, stream)


@exported()
def hipMemsetD16Async(
    hip: Runtime, target: Pointer, value: Uint, count: Size, stream: Handle
) -> None:
    _fill(hip, target, value, 2, count, stream)


@exported()
def hipMemsetD32Async(
    hip: Runtime, target: Pointer, value: Uint, count: Size, stream: Handle
) -> None:
    _fill(hip, target, value, 4, count, stream)


@exported("hipMemsetD8")
def hipMemset(hip: Runtime, target: Pointer, value: Uint, count: Size) -> None:
    _fill(hip, target, value, 1, count, 0)


@exported()
def hipMemsetD16(hip: Runtime, target: Pointer, value: Uint, count: Size) -> None:
    _fill(hip, target, value, 2, count, 0)


@exported()
def hipMemsetD32(hip: Runtime, target: Pointer, value: Uint, count: Size) -> None:
    _fill(hip, target, value, 4, count, 0)


@exported()
def hipMemset2DAsync(
    hip: Runtime,
    target: Pointer,
    pitch: Size,
    value: Uint,
    width: Size,
    height: Size,
    stream: Handle,
) -> None:
    _check_rows(hip, target, pitch, width, height)
    for row in range(height):
        _fill(hip, target + row * pitch, value, 1, width, stream)


@exported()
def hipMemset2D(
    hip: Runtime, target: Pointer, pitch: Size, value: Uint, width: Size, height: Size
) -> None:
    hipMemset2DAsync(hip, target, pitch, value, width, height, 0)
