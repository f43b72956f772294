"""How the operands of an access give each lane an address, in each of the address spaces."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.formats import Format
from rocforge.emulator.isa.operands import read, sgprs, vgprs
from rocforge.emulator.isa.table import CACHE_MODIFIERS
from rocforge.emulator.isa.values import Value, constant, register, select
from rocforge.emulator.native.interface import Access, Counter, LaneOffset, Mark, Slot, Space
from rocforge.gpu.chips import GFX950
from rocforge.gpu.faults import unsupported

# With those of gfx950.
CACHE_POLICY = (*CACHE_MODIFIERS, "sc0", "sc1", "nt", "glc")

_FAR = 1 << 48


def marks_of(instruction: Instruction, e: Emitter) -> int:
    modifiers = instruction.modifiers
    is_coherent = "scope" in modifiers or bool(modifiers.keys() & {"sc0", "sc1", "glc"})
    return e.marks | Mark.COHERENT.value * is_coherent


@dataclass(frozen=True)
class Addressing:
    """`locate` fills in the address, given the operands that make it up."""

    space: Space
    locate: Callable[[Instruction, Emitter, Sequence[str], Access], None]
    modifiers: Collection[str]
    data_comes_first: bool = False

    def split_store(self, operands: Sequence[str]) -> tuple[str, list[str]]:
        """The data, and the operands of the address."""
        position = 0 if self.data_comes_first else 1
        return operands[position], [*operands[:position], *operands[position + 1 :]]

    def begin(self, instruction: Instruction, e: Emitter, format: Format, is_load: bool) -> Access:
        """An access that has all but its address and its data."""
        # gfx950 counts its stores with its loads.
        counter = Counter.LOAD if is_load or instruction.chip == GFX950 else Counter.STORE
        access = Access(
            space=self.space,
            counter=Counter.DS if self.space is Space.LDS else counter,
            marks=marks_of(instruction, e),
            offset=instruction.number("offset"),
            base=Slot.ZERO,
            scale=format.size if "scale_offset" in instruction.modifiers else 1,
        )
        # With ECC, a load from memory into half a register clears the other half.
        format.describe(access, self.space is Space.LDS or instruction.chip == GFX950)
        return access

    def access(
        self,
        instruction: Instruction,
        e: Emitter,
        operands: Sequence[str],
        format: Format,
        is_load: bool,
    ) -> Access:
        access = self.begin(instruction, e, format, is_load)
        self.locate(instruction, e, operands, access)
        return access


@dataclass(frozen=True)
class Resource:
    """A range of global memory, outside which a buffer access loads 0 or is dropped."""

    base: Value
    records: Value
    stride: Value


def read_resource(instruction: Instruction, e: Emitter, operand: str) -> Resource:
    slot = sgprs(operand).start
    low, high, last = register(slot, "u64"), register(slot + 2, "u64"), register(slot + 3)
    if instruction.chip == GFX950:
        fault = unsupported("a buffer resource that swizzles or adds the lane's number")
        e.notice(fault, when=low.high >> 31 | last & 1 << 23)
        return Resource(low & 2**48 - 1, high.low.to("u64"), low.high >> 16 & 0x3FFF)
    e.notice(unsupported("a buffer resource with flags in its last dword"), when=last >> 26)
    return Resource(low & 2**57 - 1, low >> 57 | (high & 2**38 - 1) << 7, last >> 12)


def _lanes_from(e: Emitter, access: Access, operand: str, is_signed: bool) -> None:
    if operand == "off":
        return
    registers = vgprs(operand)
    access.lane_offset = e.reading(registers.start, len(registers))
    narrow = LaneOffset.I32 if is_signed else LaneOffset.U32
    access.lane_kind = LaneOffset.U64 if len(registers) == 2 else narrow


def _in_global(
    instruction: Instruction, e: Emitter, operands: Sequence[str], access: Access
) -> None:
    """A 64-bit VGPR address, or a scalar base and a 32-bit offset, which is signed on gfx1250."""
    _lanes_from(e, access, operands[0], is_signed=instruction.chip != GFX950)
    if len(operands) > 1 and operands[1] != "off":
        access.base = e.place(read(e, operands[1], "u64"))


def _in_lds(instruction: Instruction, e: Emitter, operands: Sequence[str], access: Access) -> None:
    (address,) = operands
    _lanes_from(e, access, address, is_signed=True)


def _in_scratch(
    instruction: Instruction, e: Emitter, operands: Sequence[str], access: Access
) -> None:
    vector, scalar = operands
    _lanes_from(e, access, vector, is_signed=True)
    if scalar != "off":
        access.base = e.place(read(e, scalar, "i32").to("i64"))


def _in_buffer(
    instruction: Instruction, e: Emitter, operands: Sequence[str], access: Access
) -> None:
    vector, resource, scalar = operands
    buffer, start = read_resource(instruction, e, resource), read(e, scalar, "u32").to("u64")
    # With both, the index comes first.
    offsets = register(vgprs(vector)[-1]) if "offen" in instruction.modifiers else constant(0)
    records = buffer.records
    if instruction.chip == GFX950:  # the sum wraps
        offsets, access.offset = offsets + access.offset, 0
    if "idxen" in instruction.modifiers:
        indices = register(vgprs(vector).start).to("u64")
        offsets = indices * buffer.stride + offsets
        if instruction.chip == GFX950:  # it counts records in strides, and not in bytes
            offsets = select((buffer.stride == 0) | (indices < records), offsets, _FAR)
            records = select(buffer.stride == 0, records, _FAR)
    access.base, access.limit = e.place(buffer.base + start), e.place(records - start)
    access.has_limit, access.lane_offset = True, e.place(offsets, in_lanes=True)
    access.lane_kind = LaneOffset.U64 if offsets.width == 2 else LaneOffset.U32


_PER_LANE = ("offset", "scale_offset", *CACHE_POLICY)

GLOBAL = Addressing(Space.GLOBAL, _in_global, _PER_LANE)
FLAT = Addressing(Space.FLAT, _in_global, _PER_LANE)
SCRATCH = Addressing(Space.SCRATCH, _in_scratch, _PER_LANE)
BUFFER = Addressing(Space.GLOBAL, _in_buffer, ("offset", "offen", "idxen", *CACHE_POLICY), True)
LDS = Addressing(Space.LDS, _in_lds, ("offset",))
