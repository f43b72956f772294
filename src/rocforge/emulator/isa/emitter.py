"""Turns what an instruction's definition records into the core's operations."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rocforge.emulator.isa import values
from rocforge.emulator.isa.constants import Constants
from rocforge.emulator.isa.values import Node, Value, across_lanes, register
from rocforge.emulator.native.interface import (
    ALL_LANES,
    MASKED,
    OPERATION,
    Code,
    Notice,
    Record,
    Slot,
)
from rocforge.gpu.faults import Fault

_ROWS, _EXEC = int(Slot.ROWS), int(Slot.EXEC)
_WATCHED = (0, 0x00FF, 0xFFFF)
_READS_EVERY_LANE = ("gather", "scatter", "read_lane")


class NeedsValue(Exception):
    """The instruction can be translated only once this value is known."""

    def __init__(self, value: Value) -> None:
        self.value = value


@dataclass(frozen=True)
class Exit:
    """How an instruction ends a block.

    A `branch` goes `distance` bytes past its own end if the `width` slots from `slot` on are not
    all 0, or with `if_zero` if they are. A `jump` goes to the address that they hold, a `retry`
    translates the instruction again for their value, and an `end` ends the wave.
    """

    kind: str
    slot: int = Slot.ZERO
    width: int = 1
    distance: int = 0
    if_zero: bool = False


@dataclass(frozen=True)
class MatrixUse:
    """The slots that a WMMA goes on using for `distance` more VALU instructions."""

    distance: int
    factors: frozenset[int]
    addend: frozenset[int]


@dataclass
class Translation:
    """`reads` and `writes` are the registers' slots, and `mode` is MODE afterwards."""

    mode: int
    operations: list[bytes] = field(default_factory=list)
    reads: set[int] = field(default_factory=set)
    writes: set[int] = field(default_factory=set)
    exit: Exit | None = None
    matrix: MatrixUse | None = None
    depends_on_address: bool = False


class Emitter:
    """Translates one instruction. All its writes happen after all its reads.

    `base` is what to add to an address in the listing, and `marks` are those of its access.
    """

    def __init__(
        self,
        constants: Constants,
        mode: int,
        base: int = 0,
        marks: int = 0,
        known: int | None = None,
    ) -> None:
        self.constants, self.lanes = constants, constants.lanes
        self.mode, self.marks = mode, marks
        self.result = Translation(mode)
        self._base, self._known = base, known
        self._writes: list[tuple[int, Value, bool]] = []
        self._slots: dict[Node, int] = {}
        self._next = [int(Slot.SCALAR_TEMPORARIES), _ROWS]
        self._free: dict[tuple[bool, int], list[int]] = {}
        self.reads_every_lane = False

    @property
    def mask_kind(self) -> str:
        return f"u{self.lanes}"

    @property
    def exec(self) -> Value:
        return register(_EXEC, self.mask_kind)

    @property
    def lane(self) -> Value:
        return values.table(range(self.lanes))

    def absolute(self, address: int) -> int:
        self.result.depends_on_address = True
        return self._base + address

    def know(self, value: Value) -> int:
        """The value itself. The instruction is translated anew for each that it meets."""
        known = value.known if value.known is not None else self._known
        if known is None:
            raise NeedsValue(value)
        return known

    def write(self, slot: int, value: Value, masked: bool = True) -> None:
        """A row is written in the active lanes, unless it is not `masked`."""
        self.result.writes.update(range(slot, slot + value.width))
        self._writes.append((slot, value, masked and slot >= _ROWS))

    def reserve(self, is_vector: bool, width: int) -> int:
        """Temporaries for the rest of the instruction."""
        slot = self._next[is_vector]
        self._next[is_vector] += width
        if slot + width > (Slot.VGPR0 if is_vector else _ROWS):
            raise ValueError("the instruction needs too many temporaries")
        return slot

    def place(self, value: Value, in_lanes: bool = False) -> int:
        """A slot that holds the value from now on, for an operation's record."""
        node = value.node
        if node.slot is not None and node.is_vector >= in_lanes:
            return self.reading(node.slot + value.part, value.width)
        if value.known == 0 and not in_lanes:
            return Slot.ZERO
        return self.copy(value, in_lanes)

    def copy(self, value: Value, in_lanes: bool = False) -> int:
        slot = self.reserve(in_lanes or value.node.is_vector, value.width)
        self._emit([(slot, value, False)])
        return slot

    def reading(self, slot: int, count: int = 1) -> int:
        """Notes registers that an operation's record names, and gives the first."""
        self.result.reads.update(range(slot, slot + count))
        return slot

    def writing(self, slot: int, count: int = 1) -> int:
        self.result.writes.update(range(slot, slot + count))
        return slot

    def operate(self, code: Code, record: Record | None = None) -> None:
        self.result.operations.append(self.constants.operation(code, record))

    def notice(self, fault: Fault, is_warning: bool = False, when: Value | None = None) -> None:
        """Reports something when a wave gets here."""
        condition = self.place(values.constant(1) if when is None else when)
        number = self.constants.number_notice(fault, is_warning)
        self.operate(Code.REPORT, Notice(number=number, condition=condition, is_warning=is_warning))

    def finish(self) -> Translation:
        if self._writes:
            self._emit(self._writes)
            self._writes = []
        return self.result

    def _emit(self, writes: Sequence[tuple[int, Value, bool]]) -> None:
        roots = [(slot, _as_result(value, slot >= _ROWS), masked) for slot, value, masked in writes]
        order: list[Node] = []
        uses: dict[Node, int] = {}
        for _, value, _ in roots:
            _visit(value.node, order, uses)
        last_reads: dict[int, int] = {}
        for position, node in enumerate(order):
            for source in node.sources:
                if (first := source.node.slot) is not None:
                    first += source.part
                    last_reads[first] = last_reads[first + source.width - 1] = position
        self.result.reads.update(last_reads)

        # A result goes straight to its register, if nothing later needs what that holds.
        direct: dict[Node, tuple[int, bool]] = {}
        deferred = []
        for slot, value, masked in roots:
            node, position = value.node, order.index(value.node)
            is_free = max(last_reads.get(slot, 0), last_reads.get(slot + node.width - 1, 0))
            is_alone = slot != _EXEC or len(roots) == 1
            is_whole = not masked or uses[node] == 1
            if is_free <= position and is_alone and is_whole and node not in direct:
                direct[node] = slot, masked
            else:
                deferred.append((slot, value, masked))
        for node in order:
            slot, masked = direct.get(node) or (self._allocate(node), False)
            self._append(node, slot, masked)
            self._slots[node] = slot
            for source in node.sources:
                if (used := source.node).primitive:
                    uses[used] -= 1
                    if not uses[used] and used not in direct:
                        self._free[used.is_vector, used.width].append(self._slots[used])
        for slot, value, masked in sorted(deferred, key=lambda write: write[0] == _EXEC):
            self._append(_move(value, slot >= _ROWS).node, slot, masked)

    def _allocate(self, node: Node) -> int:
        free = self._free.setdefault((node.is_vector, node.width), [])
        return free.pop() if free else self.reserve(node.is_vector, node.width)

    def _append(self, node: Node, result: int, masked: bool) -> None:
        primitive = self.constants.primitives[node.primitive]
        slots, watched = [result, 0, 0, 0], [_WATCHED[node.width], 0, 0, 0]
        places = [self._offset(result), 0, 0, 0]
        for number, source in enumerate(node.sources, 1):
            own = source.node
            slot = self._slots[own] if own.primitive else own.slot
            if slot is None:
                places[number] = self.constants.address(source, node.is_vector, node.primitive)
            else:
                slots[number], watched[number] = slot + source.part, _WATCHED[source.width]
                places[number] = self._offset(slot + source.part)
        is_scalar = not node.is_vector and primitive.scalar
        every_lane = self.reads_every_lane or node.primitive in _READS_EVERY_LANE
        self.result.operations.append(
            OPERATION.pack(
                *(bool(is_scalar), primitive.number, MASKED * masked | ALL_LANES * every_lane, 0),
                *(*slots, *watched, *places, primitive.scalar if is_scalar else primitive.vector),
            )
        )

    def _offset(self, slot: int) -> int:
        return 4 * (slot if slot < _ROWS else _ROWS + (slot - _ROWS) * self.lanes)


def _as_result(value: Value, in_lanes: bool) -> Value:
    """The value as the whole result of an operation."""
    if in_lanes:
        value = values.to_lanes(value)
    is_computed = value.node.primitive and value.node.width == value.width
    return value if is_computed else _move(value, in_lanes)


def _move(value: Value, in_lanes: bool) -> Value:
    return across_lanes(f"move_b{32 * value.width}", value.kind, in_lanes, value)


def _visit(node: Node, order: list[Node], uses: dict[Node, int]) -> None:
    if node not in uses:
        uses[node] = 0
        for source in node.sources:
            if source.node.primitive:
                _visit(source.node, order, uses)
        order.append(node)
    uses[node] += 1
