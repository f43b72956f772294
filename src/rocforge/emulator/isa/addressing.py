"""How the operands of an access give each lane an address, in each of the address spaces."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.flat import APERTURE_SHIFT, PRIVATE_BASE, SHARED_BASE, FlatMemory
from rocforge.emulator.isa.operands import scalar_reader, sign_extend, vgprs
from rocforge.emulator.isa.resource import resource_reader
from rocforge.emulator.isa.table import CACHE_MODIFIERS
from rocforge.emulator.scratch import LANE_SHIFT
from rocforge.emulator.storage import Addresses, Memory, extremes
from rocforge.emulator.wave import DWORD_MASK, Wave
from rocforge.gpu.chips import GFX950

# Finds the memory that an access goes to, and every lane's address in it.
Locate = Callable[[Wave], tuple[Memory, Addresses]]

# With those of gfx950.
CACHE_POLICY = (*CACHE_MODIFIERS, "sc0", "sc1", "nt", "glc")


@dataclass(frozen=True)
class Space:
    """`locator` takes the operands that make up the address, and the size of the access."""

    locator: Callable[[Instruction, Sequence[str], int], Locate]
    modifiers: Collection[str]
    data_comes_first: bool = False

    def split_store(self, operands: Sequence[str]) -> tuple[str, list[str]]:
        """The data, and the operands of the address."""
        position = 0 if self.data_comes_first else 1
        return operands[position], [*operands[:position], *operands[position + 1 :]]


def lane_reader(operand: str, signed: bool = False) -> Callable[[Wave], Addresses]:
    """Reads a VGPR or a pair of them as 64-bit integers. `off` reads as 0."""
    if operand == "off":
        return lambda wave: np.zeros(wave.lanes, np.int64)
    registers = vgprs(operand)
    first = registers.start
    if registers.stop - first == 2:
        return lambda wave: wave.vgpr[registers].T.ravel().view(np.int64)
    if signed:
        return lambda wave: wave.vgpr[first].view(np.int32).astype(np.int64)
    return lambda wave: wave.vgpr[first].astype(np.int64)


def global_addresses(
    instruction: Instruction, operands: Sequence[str], size: int
) -> Callable[[Wave], Addresses]:
    """A 64-bit VGPR address, or a scalar base and a 32-bit offset, which is signed on gfx1250."""
    offset = instruction.number("offset")
    read_lanes = lane_reader(operands[0], signed=instruction.chip != GFX950)
    if len(operands) == 1 or operands[1] == "off":
        return (lambda wave: read_lanes(wave) + offset) if offset else read_lanes
    read_base = scalar_reader(operands[1], "u64")
    if "scale_offset" in instruction.modifiers:
        return lambda wave: read_lanes(wave) * size + sign_extend(read_base(wave) + offset, 64)
    return lambda wave: read_lanes(wave) + sign_extend(read_base(wave) + offset, 64)


def lds_addresses(operand: str, offset: int) -> Callable[[Wave], Addresses]:
    """The sum wraps at 32 bits: compilers do add an offset to a negative base."""
    register, addend = vgprs(operand).start, np.array(offset & DWORD_MASK, np.uint32)
    if not offset:
        return lane_reader(operand, signed=True)
    return lambda wave: (wave.vgpr[register] + addend).view(np.int32).astype(np.int64)


def _in_global(instruction: Instruction, operands: Sequence[str], size: int) -> Locate:
    read = global_addresses(instruction, operands, size)
    return lambda wave: (wave.workgroup.memory, read(wave))


def _in_lds(instruction: Instruction, operands: Sequence[str], size: int) -> Locate:
    (address,) = operands
    read = lds_addresses(address, instruction.number("offset"))
    return lambda wave: (wave.workgroup.lds, read(wave))


def _in_flat(instruction: Instruction, operands: Sequence[str], size: int) -> Locate:
    read = global_addresses(instruction, operands, size)
    lane_bits = _lane_bits(instruction)

    def locate(wave: Wave) -> tuple[Memory, Addresses]:
        workgroup, addresses = wave.workgroup, read(wave)
        if extremes(addresses)[1] < SHARED_BASE:
            return workgroup.memory, addresses
        if instruction.chip == GFX950:  # on gfx1250, the pointer itself names the lane
            is_private = addresses >> APERTURE_SHIFT == PRIVATE_BASE >> APERTURE_SHIFT
            addresses = addresses + lane_bits * is_private
        return FlatMemory(workgroup.memory, workgroup.lds, wave.scratch), addresses

    return locate


def _in_scratch(instruction: Instruction, operands: Sequence[str], size: int) -> Locate:
    vector, scalar = operands
    read_lanes = lane_reader(vector, signed=True)
    read_base = scalar_reader("null" if scalar == "off" else scalar, "i32")
    scale = size if "scale_offset" in instruction.modifiers else 1
    starts = _lane_bits(instruction) + instruction.number("offset")
    if vector == "off":
        return lambda wave: (wave.scratch, starts + read_base(wave))
    return lambda wave: (wave.scratch, read_lanes(wave) * scale + starts + read_base(wave))


def _lane_bits(instruction: Instruction) -> Addresses:
    return np.arange(instruction.lanes, dtype=np.int64) << LANE_SHIFT


def _in_buffer(instruction: Instruction, operands: Sequence[str], size: int) -> Locate:
    vector, resource, scalar = operands
    read_resource = resource_reader(resource, instruction.chip)
    read_scalar, immediate = scalar_reader(scalar, "u32"), instruction.number("offset")
    has_index, wraps = "idxen" in instruction.modifiers, instruction.chip == GFX950
    # With both, the index comes first.
    index_row = vgprs(vector).start if has_index else 0
    has_offset = "offen" in instruction.modifiers
    read_offsets = lane_reader(f"v{vgprs(vector).stop - 1}" if has_offset else "off")

    def locate(wave: Wave) -> tuple[Memory, Addresses]:
        buffer, offsets = read_resource(wave), read_offsets(wave)
        if wraps:
            offsets = (offsets + immediate & DWORD_MASK) + read_scalar(wave)
        else:
            offsets += immediate + read_scalar(wave)
        if has_index:
            return buffer.index(wave.vgpr[index_row].astype(np.int64), offsets)
        return buffer, offsets

    return locate


_PER_LANE = ("offset", "scale_offset", *CACHE_POLICY)

GLOBAL = Space(_in_global, _PER_LANE)
FLAT = Space(_in_flat, _PER_LANE)
SCRATCH = Space(_in_scratch, _PER_LANE)
BUFFER = Space(_in_buffer, ("offset", "offen", "idxen", *CACHE_POLICY), data_comes_first=True)
LDS = Space(_in_lds, ("offset",))
