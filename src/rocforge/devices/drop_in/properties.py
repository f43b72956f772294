"""What the emulated GPU says of itself."""

import struct
from typing import NamedTuple

from rocforge.core import host
from rocforge.gpu.chips import CHIPS

HIP_VERSION = (7, 2, 0)
BUS = "0000:03:00.0"
# Few, so that kernels which start a workgroup on each have loops to go round, and end soon.
PROCESSORS = 32
THREADS_A_PROCESSOR = 2048
WORKGROUPS_A_PROCESSOR = 32

STRUCT_BYTES, ARCH_NAME_OFFSET = 1472, 1160
_MAX_INT = 2**31 - 1
_KILOHERTZ = 1_000_000
_REGISTERS = 128 * 1024


class Property(NamedTuple):
    """Its place in a hipDeviceProp_t, and its number as a hipDeviceAttribute_t, if it has one."""

    offset: int
    size: int
    attribute: int | None
    value: int


def name_of(chip: str) -> str:
    return f"AMD {chip} (emulated by rocforge)"


def numbers_of(chip: str) -> dict[str, Property]:
    """By their names in the struct. All others are 0."""
    lanes, lds = CHIPS[chip].lanes, CHIPS[chip].lds_bytes
    return {
        "totalGlobalMem": Property(288, 8, 84, host.memory()),
        "sharedMemPerBlock": Property(296, 8, 74, lds),
        "regsPerBlock": Property(304, 4, 71, _REGISTERS),
        "warpSize": Property(308, 4, 87, lanes),
        "memPitch": Property(312, 8, 58, _MAX_INT),
        "maxThreadsPerBlock": Property(320, 4, 56, 1024),
        "maxThreadsDim[0]": Property(324, 4, 26, 1024),
        "maxThreadsDim[1]": Property(328, 4, 27, 1024),
        "maxThreadsDim[2]": Property(332, 4, 28, 1024),
        "maxGridSize[0]": Property(336, 4, 29, _MAX_INT),
        "maxGridSize[1]": Property(340, 4, 30, 65535),
        "maxGridSize[2]": Property(344, 4, 31, 65535),
        "clockRate": Property(348, 4, 5, _KILOHERTZ),
        "totalConstMem": Property(352, 8, 83, _MAX_INT),
        "major": Property(360, 4, 23, int(chip[3:-2])),
        "minor": Property(364, 4, 61, int(chip[-2])),
        "multiProcessorCount": Property(388, 4, 63, PROCESSORS),
        "canMapHostMemory": Property(400, 4, 3, 1),
        "pciBusID": Property(584, 4, 67, 3),
        "unifiedAddressing": Property(604, 4, 85, 1),
        "memoryClockRate": Property(608, 4, 60, _KILOHERTZ),
        "memoryBusWidth": Property(612, 4, 59, 8192),
        "l2CacheSize": Property(616, 4, 19, 4 << 20),
        "maxThreadsPerMultiProcessor": Property(624, 4, 57, THREADS_A_PROCESSOR),
        "sharedMemPerMultiprocessor": Property(640, 8, 76, lds),
        "regsPerMultiprocessor": Property(648, 4, 72, _REGISTERS),
        "managedMemory": Property(652, 4, 24, 1),
        "canUseHostPointerForRegisteredMem": Property(684, 4, 4, 1),
        "cooperativeLaunch": Property(688, 4, 10, 1),
        "sharedMemPerBlockOptin": Property(696, 8, 75, lds),
        "maxBlocksPerMultiProcessor": Property(712, 4, 25, WORKGROUPS_A_PROCESSOR),
        "hostRegisterSupported": Property(728, 4, 90, 1),
        "clusterLaunch": Property(772, 4, None, int(chip.startswith("gfx125"))),
        "maxSharedMemoryPerMultiProcessor": Property(1416, 8, 10002, lds),
        "clockInstructionRate": Property(1424, 4, 10000, _KILOHERTZ),
    }


def attributes_of(chip: str) -> dict[int, int]:
    """By their numbers. An attribute is an int, and so a size may be cut short."""
    numbers = [each for each in numbers_of(chip).values() if each.attribute is not None]
    physical_processors, wall_clock_rate, dies = 10015, 10017, 10018
    others = {physical_processors: PROCESSORS, wall_clock_rate: _KILOHERTZ, dies: 1}
    return {each.attribute or 0: min(each.value, _MAX_INT) for each in numbers} | others


def as_struct(chip: str) -> bytes:
    data = bytearray(STRUCT_BYTES)
    struct.pack_into("256s", data, 0, name_of(chip).encode())
    struct.pack_into("256s", data, ARCH_NAME_OFFSET, chip.encode())
    for offset, size, _, value in numbers_of(chip).values():
        data[offset : offset + size] = value.to_bytes(size, "little")
    return bytes(data)
