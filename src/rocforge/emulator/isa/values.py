"""The values that the tables compute with. Arithmetic on them only records what is to be done.

A value is `bool`, `u32`, `i32`, `u64`, `i64`, `f32` or `f64`, and either one for the wave or one
for each lane. Integers wrap, and a shift looks only at the low bits of its count.
"""

import functools
import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from rocforge.emulator.native.interface import Slot

Operand: TypeAlias = "Value | int | float"

WIDTHS = {"bool": 1, "u32": 1, "i32": 1, "f32": 1, "u64": 2, "i64": 2, "f64": 2}

_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "equal": operator.eq,
    "unequal": operator.ne,
    "less": operator.lt,
    "at_most": operator.le,
    "minimum": min,
    "maximum": max,
}
_BY_SIGN = ("less", "at_most", "minimum", "maximum", "shift_right")
_TESTS = ("equal", "unequal", "less", "at_most")


class Node:
    """A register (`slot`), a constant (`bits`, or a `table` of dwords), or a primitive's result."""

    __slots__ = ("bits", "is_vector", "primitive", "slot", "sources", "table", "width")

    def __init__(self, width: int, is_vector: bool) -> None:
        self.width, self.is_vector = width, is_vector
        self.primitive = ""
        self.sources: Sequence[Value] = ()
        self.slot: int | None = None
        self.bits: int | None = None
        self.table: tuple[int, ...] | None = None


class Value:
    """`part` picks the high dword of a 64-bit node."""

    __slots__ = ("kind", "node", "part")

    def __init__(self, node: Node, kind: str, part: int = 0) -> None:
        self.node, self.kind, self.part = node, kind, part

    @property
    def width(self) -> int:
        return WIDTHS[self.kind]

    @property
    def known(self) -> int | None:
        """A constant's bits, as a signed number if its kind is signed."""
        if (bits := self.node.bits) is None:
            return None
        bits = bits >> 32 * self.part & (1 << 32 * self.width) - 1
        return sign_extend(bits, 32 * self.width) if self.kind[0] == "i" else bits

    @property
    def low(self) -> "Value":
        return Value(self.node, "u32", self.part)

    @property
    def high(self) -> "Value":
        return Value(self.node, "u32", 1)

    @property
    def bits(self) -> "Value":
        return Value(self.node, f"u{32 * self.width}", self.part)

    def view(self, kind: str) -> "Value":
        return Value(self.node, kind, self.part)

    def to(self, kind: str) -> "Value":
        """Converts. Floats become integers toward zero, within limits, and a NaN becomes 0."""
        own = self.kind.replace("bool", "u32")
        if own == kind or (own[0] != "f" and kind[0] != "f" and WIDTHS[kind] <= self.width):
            return self.view(kind)
        if "f" in (own[0], kind[0]):
            return primitive(f"{own}_to_{kind}", kind, self)
        if (known := self.known) is not None:
            return constant(known, kind)
        return primitive(f"widen_{own}", kind, self)

    def clip(self, low: Operand, high: Operand) -> "Value":
        return minimum(maximum(self, low), high)

    def __bool__(self) -> bool:
        raise TypeError("a value is known only when the kernel runs: use select")

    def __add__(self, other: Operand) -> "Value":
        return _binary("add", self, other)

    def __sub__(self, other: Operand) -> "Value":
        return _binary("subtract", self, other)

    def __rsub__(self, other: Operand) -> "Value":
        return _binary("subtract", other, self)

    def __mul__(self, other: Operand) -> "Value":
        return _binary("multiply", self, other)

    def __truediv__(self, other: Operand) -> "Value":
        return _binary("divide", self, other)

    def __rtruediv__(self, other: Operand) -> "Value":
        return _binary("divide", other, self)

    def __and__(self, other: Operand) -> "Value":
        return _binary("and", self, other)

    def __or__(self, other: Operand) -> "Value":
        return _binary("or", self, other)

    def __xor__(self, other: Operand) -> "Value":
        return _binary("xor", self, other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def __lshift__(self, count: Operand) -> "Value":
        return _shift("shift_left", self, count)

    def __rlshift__(self, other: int) -> "Value":
        return _shift("shift_left", constant(other), self)

    def __rshift__(self, count: Operand) -> "Value":
        return _shift("shift_right", self, count)

    def __invert__(self) -> "Value":
        return self ^ constant(1 if self.kind == "bool" else -1, self.kind)

    def __neg__(self) -> "Value":
        if self.kind[0] != "f":
            return 0 - self
        return (self.bits ^ 1 << 32 * self.width - 1).view(self.kind)

    def __abs__(self) -> "Value":
        if self.kind[0] != "f":
            return maximum(self, -self)
        return (self.bits & (1 << 32 * self.width - 1) - 1).view(self.kind)

    def __eq__(self, other: Operand) -> "Value":  # type: ignore[override]
        return _binary("equal", self, other)

    def __ne__(self, other: Operand) -> "Value":  # type: ignore[override]
        return _binary("unequal", self, other)

    def __lt__(self, other: Operand) -> "Value":
        return _binary("less", self, other)

    def __le__(self, other: Operand) -> "Value":
        return _binary("at_most", self, other)

    def __gt__(self, other: Operand) -> "Value":
        return _binary("less", other, self)

    def __ge__(self, other: Operand) -> "Value":
        return _binary("at_most", other, self)


def sign_extend(value: int, bits: int) -> int:
    sign = 1 << (bits - 1)
    return (value & (2 * sign - 1) ^ sign) - sign


def constant(number: float, kind: str = "u32") -> Value:
    node = Node(WIDTHS[kind], False)
    if kind[0] == "f":
        number = int.from_bytes(struct.pack("<f" if kind == "f32" else "<d", number), "little")
    node.bits = int(number) % (1 << 32 * node.width)
    return Value(node, kind)


def table(dwords: Iterable[int], kind: str = "u32") -> Value:
    """A constant for each lane."""
    node = Node(1, True)
    node.table = tuple(int(dword) % 2**32 for dword in dwords)
    return Value(node, kind)


def register(slot: int, kind: str = "u32") -> Value:
    """What the slot holds before the instruction writes anything."""
    node = Node(WIDTHS[kind], slot >= Slot.ROWS)
    node.slot = slot
    return Value(node, kind)


def primitive(name: str, kind: str, *sources: Value) -> Value:
    """One of the core's primitives that work lane by lane, or once if no source has lanes."""
    for source in sources:
        if source.node.is_vector:
            return across_lanes(name, kind, True, *map(to_lanes, sources))
    return across_lanes(name, kind, False, *sources)


def across_lanes(name: str, kind: str, is_vector: bool, *sources: Value) -> Value:
    """Any of the core's primitives, with sources in the form that it takes them."""
    node = Node(WIDTHS[kind], is_vector)
    node.primitive, node.sources = name, sources
    return Value(node, kind)


def to_lanes(value: Value) -> Value:
    if value.node.is_vector or value.node.bits is not None:
        return value
    return across_lanes(f"splat_b{32 * value.width}", value.kind, True, value)


def apply(name: str, *sources: Value, kind: str = "") -> Value:
    """The primitive of this name for the type of the first source."""
    own = sources[0].kind
    suffix = own if own[0] == "f" else f"b{32 * WIDTHS[own]}"
    return primitive(f"{name}_{suffix}", kind or own, *sources)


def select(condition: Value, chosen: Operand, other: Operand) -> Value:
    chosen, other = _unify(chosen, other)
    if (known := condition.known) is not None:
        return chosen if known else other
    return primitive(f"select_b{32 * chosen.width}", chosen.kind, chosen, other, condition)


def minimum(a: Operand, b: Operand) -> Value:
    return _binary("minimum", a, b)


def maximum(a: Operand, b: Operand) -> Value:
    return _binary("maximum", a, b)


def total(values: Iterable[Value]) -> Value:
    return functools.reduce(operator.add, values)


def join(low: Value, high: Value) -> Value:
    """Two dwords as 64 bits."""
    if low.node is high.node and (low.part, high.part) == (0, 1):
        return low.view("u64")
    if low.node.slot is not None and high.node.slot == low.node.slot + low.part + 1 - high.part:
        return register(low.node.slot + low.part, "u64")
    if (a := low.low.known) is not None and (b := high.low.known) is not None:
        return constant(a | b << 32, "u64")
    return primitive("join_b32", "u64", low, high)


def look_up(indices: Value, entries: Iterable[int], kind: str = "u32") -> Value:
    """For each lane, the entry that the low byte of its index names."""
    padded = [*entries, *[0] * 256][:256]
    if not indices.node.is_vector:
        indices = across_lanes("splat_b32", "u32", True, indices)
    return across_lanes("look_up", kind, True, indices, table(padded))


def without_mask(value: Value, mask: int) -> Value:
    """For a reader that looks only at the bits of `mask`: skips a step that only cleared others."""
    node = value.node
    if node.primitive == "and_b32" and ((node.sources[1].known or 0) & mask) == mask:
        return node.sources[0]
    return value


def _unify(a: Operand, b: Operand) -> tuple[Value, Value]:
    if not isinstance(a, Value):
        kind = b.kind.replace("bool", "u32") if isinstance(b, Value) else "u32"
        a = constant(a, kind)
    if not isinstance(b, Value):
        a = a.view("u32") if a.kind == "bool" else a
        return a, constant(b, a.kind)
    if a.kind == b.kind:
        return a, b
    kind = max(a.kind, b.kind, key=lambda kind: (kind[0] == "f", WIDTHS[kind], kind != "bool"))
    return a.to(kind), b.to(kind)


def _binary(name: str, first: Operand, second: Operand) -> Value:
    a, b = _unify(first, second)
    kind = a.kind
    if kind[0] == "f":
        return primitive(f"{name}_{kind}", "bool" if name in _TESTS else kind, a, b)
    if name in _TESTS:
        result = "bool"
    else:
        result = kind if name in ("and", "or", "xor") else kind.replace("bool", "u32")
    if (y := b.known) is not None:
        if (x := a.known) is not None:
            return constant(_FOLDS[name](x, y), result)
        is_all_ones = y % (1 << 32 * a.width) == (1 << 32 * a.width) - 1
        if (y == 0 and name in ("add", "subtract", "or", "xor")) or (is_all_ones and name == "and"):
            return a
    sign = kind[0].replace("b", "u") if name in _BY_SIGN else "b"
    return primitive(f"{name}_{sign}{32 * a.width}", result, a, b)


def _shift(name: str, value: Value, count: Operand) -> Value:
    kind, bits = value.kind.replace("bool", "u32"), 32 * value.width
    count = without_mask(count.low, bits - 1) if isinstance(count, Value) else constant(count)
    if (n := count.known) is not None:
        n %= bits
        if (x := value.known) is not None:
            return constant(x << n if name == "shift_left" else x >> n, kind)
        if n == 0:
            return value.view(kind)
    return primitive(f"{name}_{kind[0] if name in _BY_SIGN else 'b'}{bits}", kind, value, count)
