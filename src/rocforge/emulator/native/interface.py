"""What Python and the core exchange. `header` writes the same records out as C++.

A wave's registers are numbered as slots. A slot below `ROWS` is one dword, and any other has a
dword for each lane. A 64-bit value takes two slots.
"""

import ctypes
import enum
import struct
from typing import Any

from rocforge.gpu import descriptor_bits


class Slot(enum.IntEnum):
    """The SGPRs come first, with the numbers that they have in an instruction's encoding."""

    VCC = 106
    TTMP0 = 108
    M0 = 125
    EXEC = 126
    SCC = 128
    ZERO = 130  # and the next
    FLAT_SCRATCH_BASE = 132  # and the next
    CLUSTER_ID = 134  # x, y and z. Outside a cluster, the workgroup's
    CLUSTER_STATUS = 137
    HARDWARE_ID = 138
    SCALAR_TEMPORARIES = 140
    ROWS = 256
    VGPR0 = 352  # the rows before it are temporaries


class Layout(enum.IntEnum):
    """Of the flat address space, in which LDS and scratch each appear through an aperture."""

    APERTURE_SHIFT = 58
    SHARED_APERTURE = 4
    PRIVATE_APERTURE = 8
    LANE_SHIFT = 52  # a pointer to scratch names a lane, and below that a wave
    WAVE_SHIFT = 32
    CHUNK_BYTES = 1 << 20  # counted from the dword in which a region starts
    TILE_ROWS = 8  # the registers that hold a WMMA's result in f32
    JUNK_BYTE = 0xCD  # fills whatever hardware leaves undefined


# What an operation does. The first two apply a primitive, and each of the others has a record.
Code = enum.IntEnum(
    "Code",
    "VECTOR SCALAR JUMP SWITCH END PAUSE REPORT WAIT FENCE SLEEP CLOCK MESSAGE LOAD STORE ATOMIC "
    "SCALAR_LOAD COPY ARRIVE PERMUTE TENSOR MULTICAST MATRIX BARRIER",
    start=0,
)
# The classes of access. Each finishes in order, but for KM. INSTANT ones need no wait.
Counter = enum.IntEnum("Counter", "LOAD STORE DS KM ASYNC_LOAD ASYNC_STORE TENSOR INSTANT", start=0)
Space = enum.IntEnum("Space", "GLOBAL LDS SCRATCH FLAT", start=0)
LaneOffset = enum.IntEnum("LaneOffset", "NONE U32 I32 U64", start=0)
BarrierAction = enum.IntEnum("BarrierAction", "SIGNAL WAIT INIT JOIN LEAVE", start=0)
Use = enum.IntEnum("Use", "ADDRESS BRANCH RESULT", start=0)
# Why the core has handed control back.
Status = enum.IntEnum("Status", "RUNNING DONE NEEDS_CODE REPORTED RESTART PAUSED", start=0)
# FRESH and READ_ONLY regions have not been written, so their readers are not recorded.
RegionState = enum.IntEnum("RegionState", "FRESH READ_ONLY TRACKED UNCHECKED", start=0)
Event = enum.IntEnum(
    "Event",
    "DECODED TRANSFER INTERRUPT OUT_OF_MEMORY OUTSIDE_GLOBAL OUTSIDE_LDS OUTSIDE_SCRATCH "
    "WRITE_PROTECTED MISALIGNED UNALIGNED_SCALAR WIDE_SCRATCH_ATOMIC PENDING_REGISTER UNDEFINED "
    "RACE STALE_CACHE STALE_SCALAR EARLY_WRITE_BACK EARLY_LOAD BAD_DESCRIPTOR DOUBTFUL_DESCRIPTOR "
    "TENSOR_DEPTH MULTICAST_MASK MULTICAST_ALONE SIGNALLED_TWICE SIGNALLED_AND_ENDED "
    "UNALLOCATED_BARRIER BARRIER_WITHOUT_MEMBERS ALL_WAITING POLLS_LDS POLLS_GLOBAL ENDLESS "
    "STEP_LIMIT LAPPED",
    start=0,
)


class Mark(enum.IntFlag):
    """What is special about an access."""

    WRITES = 1
    COHERENT = 2  # an atomic, or of a scope beyond the workgroup
    POLLS = 4  # a load that a loop repeats until its value changes
    ARRIVES = 8  # at an LDS barrier
    TRANSFERS = 16  # TDM, or an asynchronous copy
    REPEATS = 32  # a store of what an unordered store had already put there


class Record(ctypes.Structure):
    """Every field is a 64-bit integer, or an array of them."""

    def __init_subclass__(cls) -> None:
        RECORDS.append(cls)


RECORDS: list[type[Record]] = []


def _fields(names: str, **arrays: int) -> list[tuple[str, Any]]:
    single = [(name, ctypes.c_int64) for name in names.split()]
    return [*single, *((name, ctypes.c_int64 * size) for name, size in arrays.items())]


class Jump(Record):
    """Ends a block of `steps` instructions. It takes `targets[1]` if slot `condition` is not 0.

    A switch instead looks that slot's value up in the list of `Case`s at `targets[0]`.
    """

    _fields_ = _fields("number steps condition width", targets=2, is_backward=2)


class Case(Record):
    _fields_ = _fields("value target next")


class Notice(Record):
    """What the decoder found wrong. It is reported unless `condition` holds 0.

    A warning looks only at the bits of that which are defined.
    """

    _fields_ = _fields("number condition is_warning")


class Wait(Record):
    _fields_ = _fields("counter keep")


class Fence(Record):
    _fields_ = _fields("counter invalidates writes_back is_for_device")


class Scalar(Record):
    _fields_ = _fields("slot")


class Permute(Record):
    """Delivers a row as a load from LDS does."""

    _fields_ = _fields("result source")


class Access(Record):
    """A lane's address is `base + offset + scale * lane_offset`, where `base` is a slot.

    In a buffer, a dword is skipped unless it ends within slot `limit` bytes of `base`.
    A load of under a dword goes `shift` bits up in its register, and spares the bits of `keep`.
    An atomic runs the next `length` operations for each lane, on slots from `operands` on.
    """

    _fields_ = _fields(
        "space size counter marks data result lane_offset lane_kind scale base offset has_limit "
        "limit all_lanes is_signed shift keep field order unit returns sources length operands "
        "updated replaces is_once lds_address lds_size is_pair second_offset second_data"
    )


class Tensor(Record):
    _fields_ = _fields("is_load marks", groups=4)


class Factor(Record):
    """A or B of a matrix product. The halves of the wave take turns along K, `run` at a time.

    `values` and `scale_values` are tables of what each code of 8 bits or fewer means.
    """

    _fields_ = _fields("slot bits is_f16 values run scales scale_values scale_lane")


class Matrix(Record):
    """Puts A * B in eight rows from `result` on. A is sparse if it has `indices`.

    With `sum`, the next eight operations only add the rows from `addend` on, and write them there.
    """

    _fields_ = [*_fields("result depth block indices addend sum"), ("a", Factor), ("b", Factor)]


class Barrier(Record):
    """`id` and `members` are slots. With `sets_scc`, SCC gets the instruction's answer."""

    _fields_ = _fields("action id members sets_scc")


class Region(Record):
    """While chunks are `missing`, each is fetched before its first use, and noted in `fetched`."""

    _fields_ = _fields("address size host is_writable state tracking missing fetched")


class Dispatch(Record):
    """One attempt at a launch. `scalars` and `thread_ids` have a row for each wave of a cluster.

    `doubts` has pairs of a load's address and a wave's number in its workgroup.
    """

    _fields_ = _fields(
        "entry regions region_count lanes vgprs waves workgroups lds_bytes scratch_bytes "
        "named_barriers is_clustered scalars is_defined thread_ids step_limit sees_advance "
        "traces is_parallel may_restart has_polls has_new_writer keeps_all stop fetch doubts "
        "doubt_count",
        clusters=3,
    )


class Place(Record):
    """`wave` counts within the cluster."""

    _fields_ = _fields("cluster wave address")


class Report(Record):
    """`words` is a TDM descriptor, if `has_words`. The meaning of `values` is the event's."""

    _fields_ = [
        *_fields("event steps has_other has_words is_load", values=8, words=20),
        ("place", Place),
        ("other", Place),
    ]


class WaveView(Record):
    """Where a stopped wave keeps its state, for whoever steps through it."""

    _fields_ = _fields("next registers conditions lds undefined_lds")


# Code, primitive, flags and address; then for the result and three sources the slot, a byte of
# ones for each of its dwords, and its place; then the primitive's function, or the record.
OPERATION = struct.Struct("<BBHI4H4H4QQ")
MASKED, ALL_LANES = 1, 2


def header() -> str:
    enums: list[type[enum.Enum]] = [Slot, Layout, Code, Counter, Space, LaneOffset, BarrierAction]
    enums += [Use, Status, RegionState, Event, Mark]
    lines = [f"enum {{ MASKED = {MASKED}, ALL_LANES = {ALL_LANES} }};"]
    for each in enums:
        members = ", ".join(f"{name} = {m.value}" for name, m in each.__members__.items())
        lines.append(f"namespace {each.__name__} {{ enum {{ {members} }}; }}")
    for record in RECORDS:
        fields = " ".join(_declaration(name, kind) for name, kind, *_ in record._fields_)
        lines.append(f"struct {record.__name__} {{ {fields} }};")
    lines.append("struct Field { int group, low_bit, width; };")
    for name, field in descriptor_bits.FIELDS.items():
        value = str(field).translate(str.maketrans("([])", "{{}}"))
        lines.append(f"constexpr Field {name}{'[]' * isinstance(field, list)} = {value};")
    return "\n".join(lines) + "\n"


def _declaration(name: str, kind: Any) -> str:
    if issubclass(kind, ctypes.Array):
        return f"long long {name}[{ctypes.sizeof(kind) // 8}];"
    return f"{kind.__name__ if issubclass(kind, Record) else 'long long'} {name};"
