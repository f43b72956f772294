"""Code objects, their kernels and their variables: loaded by hand, or registered by a program."""

import struct

from rocforge.core.errors import UsageError
from rocforge.devices.drop_in import images, properties
from rocforge.devices.drop_in.api import memory
from rocforge.devices.drop_in.api.table import Handle, Int, Pointer, Size, exported
from rocforge.devices.drop_in.errors import Code, HipError, Refusal
from rocforge.devices.drop_in.memory import Origin
from rocforge.devices.drop_in.runtime import FatBinary, Function, Module, Runtime
from rocforge.emulator import abi
from rocforge.gpu.chips import CHIPS
from rocforge.gpu.code_object import CodeObject, Kernel


def _load(hip: Runtime, data: bytes) -> Module:
    chip = hip.setup.chip
    try:
        code_object = CodeObject(data, [chip])
        if code_object.chip != chip:
            raise Refusal(
                Code.hipErrorNoBinaryForGpu,
                f"the code is for {code_object.chip}, but the GPU is a {chip}; "
                "compile it for that, or give `rocforge emulate` another --chip",
            )
        loaded = hip.session.load(code_object, hip.memory.reserve(code_object.image_bytes()))
    except UsageError as error:
        raise Refusal(Code.hipErrorInvalidImage, error.with_hint()) from None
    return Module(loaded, hip.memory.adopt_module(loaded.address))


def _unload(hip: Runtime, module: Module) -> None:
    hip.memory.free(module.image)
    for handle in module.functions.values():
        hip.remove(handle, Function)


def _function_handle(hip: Runtime, module: Module, name: str) -> int:
    if name not in module.functions:
        try:
            kernel = module.loaded.code_object.kernel(name)
        except UsageError as error:
            raise Refusal(Code.hipErrorNotFound, error.with_hint()) from None
        module.functions[name] = hip.add(Function(module, kernel))
    return module.functions[name]


def _variable(module: Module, name: str) -> range:
    """Its addresses."""
    if name not in (variables := module.loaded.code_object.variables()):
        raise HipError(Code.hipErrorNotFound, f"the code object has no variable named {name}")
    return range(module.image.address, module.image.end)[variables[name]]


@exported("hipModuleLoadDataEx", "hipModuleLoadFatBinary")
def hipModuleLoadData(hip: Runtime, out: Pointer, image: Pointer) -> None:
    hip.put(out, hip.add(_load(hip, images.read(hip.client, image))))


@exported()
def hipModuleLoad(hip: Runtime, out: Pointer, name: Pointer) -> None:
    if not name:
        raise HipError(Code.hipErrorInvalidValue, "the file's name is null")
    path = hip.client.working_directory() / hip.client.read_text(name)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Refusal(Code.hipErrorFileNotFound, str(error)) from None
    hip.put(out, hip.add(_load(hip, data)))


@exported()
def hipModuleUnload(hip: Runtime, module: Handle) -> None:
    _unload(hip, hip.remove(module, Module))


@exported()
def hipModuleGetFunction(hip: Runtime, out: Pointer, module: Handle, name: Pointer) -> None:
    hip.put(out, _function_handle(hip, hip.get(module, Module), hip.client.read_text(name)))


@exported()
def hipModuleGetGlobal(
    hip: Runtime, address: Pointer, size: Pointer, module: Handle, name: Pointer
) -> None:
    found = _variable(hip.get(module, Module), hip.client.read_text(name))
    for out, value in ((address, found.start), (size, len(found))):
        if out:
            hip.put(out, value)


@exported()
def __hipRegisterFatBinary(hip: Runtime, wrapper: Pointer) -> None:
    hip.fat_binaries[wrapper] = FatBinary(*hip.client.unpack("<8xQ", wrapper))


@exported()
def __hipUnregisterFatBinary(hip: Runtime, wrapper: Pointer) -> None:
    gone = hip.fat_binaries.pop(wrapper)
    hip.symbols = {key: found for key, found in hip.symbols.items() if found[0] is not gone}
    if gone.module:
        _unload(hip, gone.module)


@exported("__hipRegisterVar")
def __hipRegisterFunction(hip: Runtime, wrapper: Pointer, symbol: Pointer, name: Pointer) -> None:
    hip.symbols[symbol] = hip.fat_binaries[wrapper], hip.client.read_text(name)


@exported()
def __hipRegisterManagedVar(
    hip: Runtime, wrapper: Pointer, pointer: Pointer, initial: Pointer, name: Pointer, size: Size
) -> None:
    """The host and the kernels each reach such a variable through a pointer."""
    text = hip.client.read_text(name)
    address = memory.allocate_on_host(hip, text, Origin.MANAGED, size)
    hip.memory.copy(address, initial, size)
    hip.put(pointer, address)
    hip.fat_binaries[wrapper].managed[text] = address


def _registered(hip: Runtime, symbol: int, otherwise: Code) -> tuple[Module, str]:
    if symbol not in hip.symbols:
        raise Refusal(otherwise, f"the program has registered nothing at {symbol:#x}")
    binary, name = hip.symbols[symbol]
    if not binary.module:
        binary.module = _load(hip, images.read(hip.client, binary.address))
        for managed, address in binary.managed.items():
            hip.memory.write(_variable(binary.module, managed).start, struct.pack("<Q", address))
    return binary.module, name


def function_of(hip: Runtime, handle_or_symbol: int) -> Function:
    if handle_or_symbol in hip.objects:
        return hip.get(handle_or_symbol, Function)
    found = _registered(hip, handle_or_symbol, Code.hipErrorInvalidDeviceFunction)
    return hip.get(_function_handle(hip, *found), Function)


@exported()
def hipGetFuncBySymbol(hip: Runtime, out: Pointer, symbol: Pointer) -> None:
    found = _registered(hip, symbol, Code.hipErrorInvalidDeviceFunction)
    hip.put(out, _function_handle(hip, *found))


@exported("hipKernelNameRefByPtr")
def hipKernelNameRef(hip: Runtime, function: Handle) -> int:
    is_known = function in hip.symbols or isinstance(hip.objects.get(function), Function)
    return hip.lasting_text(function_of(hip, function).kernel.name) if is_known else 0


def _part_of_symbol(hip: Runtime, symbol: int, size: int = 0, offset: int = 0) -> range:
    found = _variable(*_registered(hip, symbol, Code.hipErrorInvalidSymbol))
    if offset + size > len(found):
        reason = f"it spans bytes {offset} to {offset + size - 1} of a variable of {len(found)}"
        raise Refusal(Code.hipErrorInvalidValue, reason)
    return found[offset:]


@exported()
def hipGetSymbolAddress(hip: Runtime, out: Pointer, symbol: Pointer) -> None:
    hip.put(out, _part_of_symbol(hip, symbol).start)


@exported()
def hipGetSymbolSize(hip: Runtime, out: Pointer, symbol: Pointer) -> None:
    hip.put(out, len(_part_of_symbol(hip, symbol)))


@exported()
def hipMemcpyToSymbolAsync(
    hip: Runtime,
    symbol: Pointer,
    source: Pointer,
    size: Size,
    offset: Size,
    direction: Int,
    stream: Handle,
) -> None:
    target = _part_of_symbol(hip, symbol, size, offset).start
    memory.hipMemcpyAsync(hip, target, source, size, direction, stream)


@exported()
def hipMemcpyToSymbol(
    hip: Runtime, symbol: Pointer, source: Pointer, size: Size, offset: Size, direction: Int
) -> None:
    memory.hipMemcpy(hip, _part_of_symbol(hip, symbol, size, offset).start, source, size, direction)


@exported()
def hipMemcpyFromSymbolAsync(
    hip: Runtime,
    target: Pointer,
    symbol: Pointer,
    size: Size,
    offset: Size,
    direction: Int,
    stream: Handle,
) -> None:
    source = _part_of_symbol(hip, symbol, size, offset).start
    memory.hipMemcpyAsync(hip, target, source, size, direction, stream)


@exported()
def hipMemcpyFromSymbol(
    hip: Runtime, target: Pointer, symbol: Pointer, size: Size, offset: Size, direction: Int
) -> None:
    memory.hipMemcpy(hip, target, _part_of_symbol(hip, symbol, size, offset).start, size, direction)


def _spare_lds(kernel: Kernel) -> int:
    return CHIPS[kernel.chip].lds_bytes - kernel.lds_bytes


@exported()
def hipFuncGetAttribute(hip: Runtime, out: Pointer, attribute: Int, function: Handle) -> None:
    kernel = hip.get(function, Function).kernel
    values = (  # in the order of hipFunction_attribute
        *(kernel.max_block_threads, kernel.lds_bytes, 0, kernel.scratch_bytes),
        *(abi.vgprs_of(kernel), 0, 0, 0, _spare_lds(kernel), 0),
    )
    if attribute not in range(len(values)):
        raise HipError(Code.hipErrorInvalidValue, f"there is no attribute {attribute}")
    hip.put(out, values[attribute], 4)


@exported()
def hipFuncGetAttributes(hip: Runtime, out: Pointer, symbol: Pointer) -> None:
    kernel = function_of(hip, symbol).kernel
    limits = _spare_lds(kernel), kernel.max_block_threads, abi.vgprs_of(kernel)
    hip.put(out, struct.pack("<16xQ3i12xQ", kernel.scratch_bytes, *limits, kernel.lds_bytes))


def resident_workgroups(kernel: Kernel, threads: int, dynamic_lds: int) -> int:
    """How many one processor holds, as far as threads and LDS decide it."""
    lanes, lds = CHIPS[kernel.chip].lanes, kernel.lds_bytes + dynamic_lds
    by_threads = properties.THREADS_A_PROCESSOR // (threads + -threads % lanes)
    by_lds = CHIPS[kernel.chip].lds_bytes // max(lds, 1)
    return min(by_threads, by_lds, properties.WORKGROUPS_A_PROCESSOR)


@exported(
    "hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor",
    "hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
)
def hipOccupancyMaxActiveBlocksPerMultiprocessor(
    hip: Runtime, out: Pointer, function: Handle, threads: Int, dynamic_lds: Size
) -> None:
    if threads < 1:
        raise HipError(Code.hipErrorInvalidValue, "a workgroup has at least one thread")
    hip.put(out, resident_workgroups(function_of(hip, function).kernel, threads, dynamic_lds), 4)


@exported(
    "hipModuleOccupancyMaxPotentialBlockSize", "hipModuleOccupancyMaxPotentialBlockSizeWithFlags"
)
def hipOccupancyMaxPotentialBlockSize(
    hip: Runtime, grid: Pointer, block: Pointer, function: Handle, dynamic_lds: Size, limit: Int
) -> None:
    kernel = function_of(hip, function).kernel
    threads = min(kernel.max_block_threads, limit) if limit > 0 else kernel.max_block_threads
    hip.put(grid, properties.PROCESSORS * resident_workgroups(kernel, threads, dynamic_lds), 4)
    hip.put(block, threads, 4)
