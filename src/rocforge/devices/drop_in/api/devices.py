"""Errors, versions, and questions about the one device."""

from rocforge.core import host
from rocforge.devices.drop_in import properties
from rocforge.devices.drop_in.api.table import Int, Pointer, Size, exported
from rocforge.devices.drop_in.errors import Code, HipError
from rocforge.devices.drop_in.memory import Origin
from rocforge.devices.drop_in.runtime import Runtime

_CONTEXT = 16  # the handle of the only one
_SYMBOL_NOT_FOUND = 1
# The numbers of the attributes that HIP shares with CUDA, and of its own.
_ATTRIBUTES = (range(92), range(10000, 10021))


def require_device(number: int) -> None:
    if number:
        raise HipError(Code.hipErrorInvalidDevice, "the emulator is device 0, and the only one")


def _name_of(code: int) -> str:
    return next((each.name for each in Code if each == code), Code.hipErrorUnknown.name)


@exported("hipExtGetLastError")
def hipGetLastError(hip: Runtime) -> int:
    code, hip.thread.last_error = hip.thread.last_error, Code.hipSuccess
    return code


@exported()
def hipPeekAtLastError(hip: Runtime) -> int:
    return hip.thread.last_error


@exported()
def hipGetErrorName(hip: Runtime, code: Int) -> int:
    return hip.lasting_text(_name_of(code))


@exported()
def hipGetErrorString(hip: Runtime, code: Int) -> int:
    text = ": ".join(filter(None, [_name_of(code), hip.reasons.get(code)]))
    return hip.lasting_text(text if code else "no error")


@exported()
def hipDrvGetErrorName(hip: Runtime, code: Int, out: Pointer) -> None:
    hip.put(out, hipGetErrorName(hip, code))


@exported()
def hipDrvGetErrorString(hip: Runtime, code: Int, out: Pointer) -> None:
    hip.put(out, hipGetErrorString(hip, code))


@exported()
def hipGetProcAddress(
    hip: Runtime, name: Pointer, out: Pointer, _version: Int, _flags: Size, status: Pointer
) -> None:
    address = name and hip.client.find_function(name)
    hip.put(out, address)
    if status:
        hip.put(status, 0 if address else _SYMBOL_NOT_FOUND, 4)
    if not address:
        raise HipError(Code.hipErrorInvalidValue, "HIP has no function of that name")


@exported("hipDriverGetVersion")
def hipRuntimeGetVersion(hip: Runtime, out: Pointer) -> None:
    major, minor, patch = properties.HIP_VERSION
    hip.put(out, major * 10_000_000 + minor * 100_000 + patch, 4)


# These only tune a real GPU, or set up what is here from the start.
@exported(
    *("hipSetDeviceFlags", "hipDeviceSetCacheConfig", "hipDeviceSetSharedMemConfig"),
    *("hipFuncSetAttribute", "hipFuncSetCacheConfig", "hipFuncSetSharedMemConfig"),
    *("hipMemAdvise", "hipMemPrefetchAsync", "hipStreamAttachMemAsync", "hipGraphUpload"),
    *("hipCtxSetCurrent", "hipCtxPushCurrent", "hipCtxDestroy", "hipDevicePrimaryCtxRelease"),
    *("hipProfilerStart", "hipProfilerStop"),
)
def hipInit(hip: Runtime) -> None:
    return


@exported("hipCtxCreate", "hipCtxPopCurrent", "hipDevicePrimaryCtxRetain")
def hipCtxGetCurrent(hip: Runtime, out: Pointer) -> None:
    hip.put(out, _CONTEXT)


@exported()
def hipGetDeviceCount(hip: Runtime, out: Pointer) -> None:
    hip.put(out, 1, 4)


@exported("hipCtxGetDevice", "hipGetDeviceFlags", "hipDeviceGetCacheConfig")
def hipGetDevice(hip: Runtime, out: Pointer) -> None:
    hip.put(out, 0, 4)


@exported()
def hipSetDevice(hip: Runtime, device: Int) -> None:
    require_device(device)


@exported()
def hipDeviceGet(hip: Runtime, out: Pointer, device: Int) -> None:
    require_device(device)
    hip.put(out, 0, 4)


@exported()
def hipDeviceCanAccessPeer(hip: Runtime, out: Pointer, device: Int, peer: Int) -> None:
    require_device(device or peer)
    hip.put(out, 0, 4)


@exported()
def hipDeviceGetByPCIBusId(hip: Runtime, out: Pointer, bus: Pointer) -> None:
    if not bus or hip.client.read_text(bus) != properties.BUS:
        raise HipError(Code.hipErrorInvalidValue, f"the emulator is at {properties.BUS}")
    hip.put(out, 0, 4)


@exported()
def hipDeviceGetPCIBusId(hip: Runtime, out: Pointer, room: Int, device: Int) -> None:
    require_device(device)
    _put_text(hip, out, room, properties.BUS)


@exported()
def hipDeviceGetName(hip: Runtime, out: Pointer, room: Int, device: Int) -> None:
    require_device(device)
    _put_text(hip, out, room, properties.name_of(hip.setup.chip))


def _put_text(hip: Runtime, out: int, room: int, text: str) -> None:
    if room < 1:
        raise HipError(Code.hipErrorInvalidValue, "there is no room for the text")
    hip.put(out, text.encode()[: room - 1] + b"\0")


@exported()
def hipGetDevicePropertiesR0600(hip: Runtime, out: Pointer, device: Int) -> None:
    require_device(device)
    hip.put(out, properties.as_struct(hip.setup.chip))


@exported()
def hipDeviceGetAttribute(hip: Runtime, out: Pointer, attribute: Int, device: Int) -> None:
    require_device(device)
    if not any(attribute in numbers for numbers in _ATTRIBUTES):
        raise HipError(Code.hipErrorInvalidValue, f"there is no attribute {attribute}")
    hip.put(out, properties.attributes_of(hip.setup.chip).get(attribute, 0), 4)


@exported()
def hipDeviceComputeCapability(hip: Runtime, major: Pointer, minor: Pointer, device: Int) -> None:
    require_device(device)
    numbers = properties.numbers_of(hip.setup.chip)
    hip.put(major, numbers["major"].value, 4)
    hip.put(minor, numbers["minor"].value, 4)


@exported()
def hipDeviceTotalMem(hip: Runtime, out: Pointer, device: Int) -> None:
    require_device(device)
    hip.put(out, host.memory())


@exported()
def hipMemGetInfo(hip: Runtime, free: Pointer, total: Pointer) -> None:
    used = sum(each.data.size for each in hip.memory if each.origin is Origin.DEVICE)
    for out, value in ((free, max(host.memory() - used, 0)), (total, host.memory())):
        if out:
            hip.put(out, value)


@exported()
def hipDeviceGetLimit(hip: Runtime, out: Pointer, limit: Int) -> None:
    if limit not in hip.limits:
        raise HipError(Code.hipErrorUnsupportedLimit)
    hip.put(out, hip.limits[limit])


@exported()
def hipDeviceSetLimit(hip: Runtime, limit: Int, value: Size) -> None:
    if limit not in hip.limits:
        raise HipError(Code.hipErrorUnsupportedLimit)
    hip.limits[limit] = value


@exported("hipCtxSynchronize")
def hipDeviceSynchronize(hip: Runtime) -> None:
    hip.wait()


@exported()
def hipDeviceReset(hip: Runtime) -> None:
    hip.unawaited = None
    for buffer in hip.memory:
        if buffer.origin is Origin.DEVICE:
            hip.memory.free(buffer)
