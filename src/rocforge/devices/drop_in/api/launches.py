"""The many ways to launch a kernel."""

import math
import struct

from rocforge.core.errors import UsageError
from rocforge.devices.drop_in import launching, properties
from rocforge.devices.drop_in.api import modules, streams
from rocforge.devices.drop_in.api.table import Dim3, Handle, Pointer, Size, Uint, exported
from rocforge.devices.drop_in.errors import Code, HipError, Refusal
from rocforge.devices.drop_in.runtime import Function, Runtime
from rocforge.gpu.code_object import Kernel
from rocforge.gpu.geometry import Geometry, check_launch

_BUFFER_POINTER, _BUFFER_SIZE = 1, 2  # the keys in `extra`
_COOPERATIVE, _CLUSTER = 2, 4  # as a hipLaunchAttributeID
_ATTRIBUTE = struct.Struct("<i4x3I52x")
# The grid, the block, the dynamic LDS, the stream, and the attributes and their count.
_DRIVER_CONFIGURATION, _RUNTIME_CONFIGURATION = "<7I4xQQI", "<6IQQQI"
_PUSHED = struct.Struct("<3I3IQQ")


def _launch(
    hip: Runtime,
    function: Function,
    geometry: Geometry,
    stream: int,
    parameters: int,
    extra: int = 0,
) -> None:
    kernel = function.kernel
    args = _read_arguments(hip, kernel, parameters, extra)
    try:
        check_launch(kernel, geometry, [len(arg) for arg in args])
    except UsageError as error:
        raise Refusal(Code.hipErrorInvalidConfiguration, f"{error}; {error.hint}") from None
    if geometry.cooperative:
        each = modules.resident_workgroups(kernel, math.prod(geometry.block), geometry.dynamic_lds)
        if math.prod(geometry.grid) > (limit := each * properties.PROCESSORS):
            reason = f"only {limit} workgroups of {kernel.name} can run at once"
            raise Refusal(Code.hipErrorCooperativeLaunchTooLarge, reason)
    hip.enqueue(stream, lambda: launching.run(hip, function, geometry, args))


def _read_arguments(hip: Runtime, kernel: Kernel, parameters: int, extra: int) -> list[bytes]:
    """From a pointer to each argument, or else from one buffer that has them all in place."""
    explicit = [parameter for parameter in kernel.parameters if not parameter.is_hidden]
    if not explicit:
        return []
    if parameters and not extra:
        pointers = hip.client.unpack(f"<{len(explicit)}Q", parameters)
        if all(pointers):
            sizes = [parameter.size for parameter in explicit]
            return hip.client.read_each(list(zip(pointers, sizes, strict=True)))
    elif extra and not parameters:
        first_key, buffer, second_key, size = hip.client.unpack("<4Q", extra)
        if (first_key, second_key) == (_BUFFER_POINTER, _BUFFER_SIZE) and buffer and size:
            needed = max(parameter.offset + parameter.size for parameter in explicit)
            if hip.client.unpack("<Q", size)[0] >= needed:
                data = hip.client.read(buffer, needed)
                return [data[each.offset : each.offset + each.size] for each in explicit]
    reason = f"the {len(explicit)} arguments of {kernel.name} are missing, or are given twice"
    raise Refusal(Code.hipErrorInvalidValue, reason)


@exported()
def hipModuleLaunchKernel(
    hip: Runtime,
    function: Handle,
    grid_x: Uint,
    grid_y: Uint,
    grid_z: Uint,
    block_x: Uint,
    block_y: Uint,
    block_z: Uint,
    dynamic_lds: Uint,
    stream: Handle,
    parameters: Pointer,
    extra: Pointer,
) -> None:
    geometry = Geometry((grid_x, grid_y, grid_z), (block_x, block_y, block_z), dynamic_lds)
    _launch(hip, hip.get(function, Function), geometry, stream, parameters, extra)


@exported()
def hipModuleLaunchCooperativeKernel(
    hip: Runtime,
    function: Handle,
    grid_x: Uint,
    grid_y: Uint,
    grid_z: Uint,
    block_x: Uint,
    block_y: Uint,
    block_z: Uint,
    dynamic_lds: Uint,
    stream: Handle,
    parameters: Pointer,
) -> None:
    grid, block = (grid_x, grid_y, grid_z), (block_x, block_y, block_z)
    geometry = Geometry(grid, block, dynamic_lds, cooperative=True)
    _launch(hip, hip.get(function, Function), geometry, stream, parameters)


@exported(
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j"
)
def hipExtModuleLaunchKernel(
    hip: Runtime,
    function: Handle,
    threads_x: Uint,
    threads_y: Uint,
    threads_z: Uint,
    block_x: Uint,
    block_y: Uint,
    block_z: Uint,
    dynamic_lds: Size,
    stream: Handle,
    parameters: Pointer,
    extra: Pointer,
    start: Handle,
    stop: Handle,
) -> None:
    """Its grid counts threads."""
    block = block_x, block_y, block_z
    axes = list(zip((threads_x, threads_y, threads_z), block, strict=True))
    if any(size and threads % size for threads, size in axes):
        raise NotImplementedError("hipExtModuleLaunchKernel with a partial workgroup")
    x, y, z = (size and threads // size for threads, size in axes)
    with streams.between_events(hip, start, stop, stream):
        geometry = Geometry((x, y, z), block, dynamic_lds)
        _launch(hip, hip.get(function, Function), geometry, stream, parameters, extra)


@exported()
def hipLaunchKernel(
    hip: Runtime,
    symbol: Pointer,
    grid: Dim3,
    block: Dim3,
    parameters: Pointer,
    dynamic_lds: Size,
    stream: Handle,
) -> None:
    geometry = Geometry(grid, block, dynamic_lds)
    _launch(hip, modules.function_of(hip, symbol), geometry, stream, parameters)


@exported()
def hipExtLaunchKernel(
    hip: Runtime,
    symbol: Pointer,
    grid: Dim3,
    block: Dim3,
    parameters: Pointer,
    dynamic_lds: Size,
    stream: Handle,
    start: Handle,
    stop: Handle,
) -> None:
    with streams.between_events(hip, start, stop, stream):
        hipLaunchKernel(hip, symbol, grid, block, parameters, dynamic_lds, stream)


@exported()
def hipLaunchCooperativeKernel(
    hip: Runtime,
    symbol: Pointer,
    grid: Dim3,
    block: Dim3,
    parameters: Pointer,
    dynamic_lds: Uint,
    stream: Handle,
) -> None:
    geometry = Geometry(grid, block, dynamic_lds, cooperative=True)
    _launch(hip, modules.function_of(hip, symbol), geometry, stream, parameters)


@exported()
def hipDrvLaunchKernelEx(
    hip: Runtime, configuration: Pointer, function: Handle, parameters: Pointer, extra: Pointer
) -> None:
    found = hip.get(function, Function)
    _launch_configured(hip, found, _DRIVER_CONFIGURATION, configuration, parameters, extra)


@exported()
def hipLaunchKernelExC(
    hip: Runtime, configuration: Pointer, symbol: Pointer, parameters: Pointer
) -> None:
    found = modules.function_of(hip, symbol)
    _launch_configured(hip, found, _RUNTIME_CONFIGURATION, configuration, parameters, 0)


def _launch_configured(
    hip: Runtime, function: Function, layout: str, configuration: int, parameters: int, extra: int
) -> None:
    if not configuration:
        raise Refusal(Code.hipErrorInvalidValue, "the configuration is null")
    x, y, z, *block, dynamic_lds, stream, listed, count = hip.client.unpack(layout, configuration)
    data = hip.client.read(listed, count * _ATTRIBUTE.size) if listed else b""
    # The other attributes only tune a real GPU.
    attributes = {key: (a, b, c) for key, a, b, c in _ATTRIBUTE.iter_unpack(data)}
    cluster, cooperative = attributes.get(_CLUSTER), bool(attributes.get(_COOPERATIVE, [0])[0])
    geometry = Geometry(
        (x, y, z), (block[0], block[1], block[2]), dynamic_lds, cluster, cooperative
    )
    _launch(hip, function, geometry, stream, parameters, extra)


@exported()
def __hipPushCallConfiguration(
    hip: Runtime, grid: Dim3, block: Dim3, dynamic_lds: Size, stream: Handle
) -> None:
    hip.thread.configurations.append(_PUSHED.pack(*grid, *block, dynamic_lds, stream))


@exported()
def __hipPopCallConfiguration(
    hip: Runtime, grid: Pointer, block: Pointer, dynamic_lds: Pointer, stream: Pointer
) -> None:
    if not hip.thread.configurations:
        raise HipError(Code.hipErrorMissingConfiguration)
    parts = struct.unpack("12s12s8s8s", hip.thread.configurations.pop())
    for out, part in zip((grid, block, dynamic_lds, stream), parts, strict=True):
        hip.put(out, part)
