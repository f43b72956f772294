"""Random C expressions that have one defined value, whichever machine computes them.

Nothing here may depend on a NaN's sign or payload, as LLVM leaves those open.
"""

import random
from dataclasses import dataclass

import numpy as np

INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long"}
C_TYPES = {
    **{f"i{bits}": f"signed {name}" for bits, name in INTEGERS.items()},
    **{f"u{bits}": f"unsigned {name}" for bits, name in INTEGERS.items()},
    "f16": "_Float16",
    "f32": "float",
    "f64": "double",
    "b16": "__bf16",
}
SOURCES = 3  # of each type
GROUPS, GROUP_SIZE = 8, 32
THREADS = GROUPS * GROUP_SIZE

# {a}, {b} and {c} are subexpressions, and {n} is a shift count. F(x) is a builtin.
ANY_FORMS = ["{a} + {b}", "{a} - {b}", "{a} * {b}", "-{a}"]
INTEGER_FORMS = [
    *("{a} & {b}", "{a} | {b}", "{a} ^ {b}", "~{a}", "{a} * {b} + {c}", "{a} + {b} + {c}"),
    *("{a} & {b} | ~{a} & {c}", "({a} ^ {b}) & {c}", "{a} | {b} | {c}", "({a} << {n}) + {b}"),
    *("{a} << {n}", "{a} >> {n}", "{a} << ({b} & {last})", "{a} >> ({b} & {last})"),
    *("{a} >> {n} & {mask}", "({t})({a} << {n}) >> {n}", "({a} & {mask}) * ({b} & {mask})"),
    *("{a} / {divisor}", "{a} % {divisor}", "{a} / ({t})7", "{a} % ({t})10"),
    *("F(min)({a}, {b})", "F(max)({a}, {b})", "F(min)(F(max)({a}, {b}), {c})"),
    *("F(max)(F(max)({a}, {b}), {c})", "F(min)(F(max)({a}, ({t})3), ({t})100)"),
    *("F(add_sat)({a}, {b})", "F(sub_sat)({a}, {b})", "F(min)(F(add_sat)({a}, {b}), {c})"),
    *("F(popcount)({a})", "F(bitreverse)({a})", "F(clzg)({a}, {b})", "F(ctzg)({a}, {b})"),
    *("F(fshl)({a}, {b}, {c})", "F(fshr)({a}, {b}, {n})"),
    "F(max)({a}, {b}) - F(min)({a}, {b}) + {c}",
]
FLOAT_FORMS = [
    *("{a} / {b}", "F(sqrt)({a})", "F(abs)({a})", "{a} * {b} + {c}", "-F(abs)({a}) * {b}"),
    *("F(floor)({a})", "F(ceil)({a})", "F(trunc)({a})", "F(roundeven)({a})", "F(round)({a})"),
    *("F(minimum)({a}, {b})", "F(maximum)({a}, {b})", "F(maximum)(F(minimum)({a}, {b}), {c})"),
    *("F(minimumnum)({a}, {b})", "F(maximumnum)(F(maximumnum)({a}, {b}), {c})"),
    "F(minimumnum)(F(maximumnum)({a}, {b}), {c})",
    "F(copysign)({a}, {source})",
]
# A host rounds twice when it fuses narrower floats.
FUSED_FORMS = ["F(fma)({a}, {b}, {c})", "F(fma)(-{a}, {b}, -{c})", "F(ldexp)({a}, {exponent})"]
SPECIAL_FORMS = {
    "u32": ["TO(u32, TO(u64, {a}) * TO(u64, {b}) >> 32)"],
    "i32": ["TO(i32, TO(i64, {a}) * TO(i64, {b}) >> 32)", "TO(i32, TO(i16, {a})) * 77 + {b}"],
    "i64": ["TO(i64, TO(i32, {a})) * TO(i64, TO(i32, {b})) + {c}"],
    "f16": ["TO(f16, F(fma)(TO(f32, {a}), -TO(f32, {b}), TO(f32, {c})))"],
    "f32": ["F(fma)(TO(f32, TO(f16, {a})), {b}, {c})", "F(fma)(TO(f32, TO(b16, {a})), {b}, {c})"],
}
SHUFFLES = {
    2: ["{a}.yx * {b}.xx - {c}.yy", "__builtin_shufflevector({a}, {b}, 1, 2)"],
    4: ["{a}.wxxy + {b}", "__builtin_shufflevector({a}, {b}, 6, 1, 3, 4)", "{a}[g % 4]"],
}
FLOAT_CONSTANTS = ["0.0", "0.5", "1.0", "-1.0", "2.0", "-4.0", "3.0", "0.1", "-1000.0"]


def bits_of(t):
    return int(t[1:])


def storage(t):
    return np.dtype(f"u{bits_of(t) // 8}")


def as_numbers(bits, t):
    if t == "b16":
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return bits.view(f"{t[0]}{bits.itemsize}")


@dataclass
class Program:
    """`width` is the number of elements in every value: 1 for scalars."""

    seed: int
    width: int
    size: int = 40

    def __post_init__(self):
        self._random = random.Random(self.seed)
        self.expressions = []
        for _ in range(self.size):
            t = self._random.choice(list(C_TYPES))
            # What depends only on the workgroup is computed in the scalar ALU.
            self._indices = self._random.choice(["i", "iig", "g"])
            self.expressions.append((t, self._expression(t, self._random.randint(1, 3))))

    def source(self):
        """Defines `compute(in, out, i, g)`. Every row of `in` and `out` has room for doubles."""
        is_vector = self.width > 1
        vector = f"__attribute__((ext_vector_type({self.width})))" * is_vector
        convert = "__builtin_convertvector(x, t)" if is_vector else "((t)(x))"
        lines = [
            *(f"typedef {c_type} {t} {vector};" for t, c_type in C_TYPES.items()),
            "#define F(name) __builtin_elementwise_##name",
            f"#define TO(t, x) {convert}",
            f"#define ROW(t, base, n) ((GLOBAL t *)(base + n * {THREADS * self.width}))",
            "static inline __attribute__((always_inline))",
            "void compute(const GLOBAL long *restrict in, GLOBAL long *restrict out,",
            "             unsigned i, unsigned g) {",
            *(f"ROW({t}, out, {n})[i] = {text};" for n, (t, text) in enumerate(self.expressions)),
            "}\n",
        ]
        return "\n".join(lines)

    def empty(self, rows):
        return np.zeros((rows, THREADS * self.width), np.uint64)

    def inputs(self):
        rng = np.random.default_rng(self.seed)
        rows = self.empty(SOURCES * len(C_TYPES))
        for row, t in zip(rows, np.repeat(list(C_TYPES), SOURCES), strict=True):
            row.view(storage(t))[: len(row)] = _random_bits(rng, t, len(row))
        return rows

    def _expression(self, t, depth):
        if depth == 0:
            return self._constant(t) if self._random.random() < 0.15 else self._source(t)
        kind = self._random.choices([self._operation, self._conversion, self._select], [6, 2, 1])
        return f"(({t})({kind[0](t, depth - 1)}))"

    def _source(self, t):
        row = list(C_TYPES).index(t) * SOURCES + self._random.randrange(SOURCES)
        return f"ROW({t}, in, {row})[{self._random.choice(self._indices)}]"

    def _constant(self, t):
        if t[0] in "fb":
            value = self._random.choice(FLOAT_CONSTANTS)
        else:
            bits = self._random.choice([3, 6, 8, 16, 32, 64])
            value = f"{self._random.choice('+-')}{self._random.getrandbits(bits)}ul"
        return f"(({t})({C_TYPES[t]}){value})"

    def _operation(self, t, depth):
        forms = INTEGER_FORMS if t[0] in "iu" else FLOAT_FORMS + FUSED_FORMS * (bits_of(t) > 16)
        forms = ANY_FORMS + forms + SPECIAL_FORMS.get(t, []) + SHUFFLES.get(self.width, [])
        if t == "b16":  # for gfx1250, LLVM 22 adds +0 to a product, which loses the sign of -0
            forms = [form for form in forms if "*" not in form]
        a, b, c = (self._expression(t, self._random.randint(0, depth)) for _ in range(3))
        last = bits_of(t) - 1
        return self._random.choice(forms).format(
            a=a,
            b=b,
            c=c,
            t=t,
            last=f"({t}){last}",
            source=self._source(t),
            n=f"({t}){self._random.randint(1, last)}",
            mask=f"({t}){2 ** self._random.randint(1, last) - 1}",
            divisor=f"({t})({b} & ({t})~1 | ({t})2)",  # neither 0 nor -1
            exponent=f"TO(i32, {self._source('i8')})",
        )

    def _conversion(self, t, depth):
        # To bf16 from anything wider than its f32 would round twice on one machine or the other,
        # and LLVM 22 crashes on x86 if asked for a vector of it as f16.
        wanted = {"b16": ["f32", "i8", "u16"], "f16": [*C_TYPES][:-1]}.get(t, list(C_TYPES))
        source = self._random.choice(wanted)
        value = self._expression(source, depth)
        if t[0] in "iu" and source[0] in "fb":
            limit = 2.0 ** min(bits_of(t) - 2, 15 if source == "f16" else 64)
            low, high = (
                f"({source})({C_TYPES[source]}){x}" for x in (-limit * (t[0] == "i"), limit)
            )
            value = f"F(minimumnum)(F(maximumnum)({value}, {low}), {high})"
        return f"TO({t}, {value})"

    def _select(self, t, depth):
        compared = self._random.choice(list(C_TYPES))
        x, y = (self._expression(compared, depth) for _ in range(2))
        test = self._random.choice(["<", "<=", "==", "!=", ">", ">="])
        a, b = (self._expression(t, depth) for _ in range(2))
        return f"TO(i{bits_of(t)}, {x} {test} {y}) ? {a} : {b}"


def _random_bits(rng, t, count):
    """A mix of any bits at all, ordinary numbers and the ends of the range."""
    dtype, top = storage(t), 1 << bits_of(t) - 1
    anything = rng.integers(0, 2 * top, count, dtype)
    if t[0] in "iu":
        ordinary = rng.integers(-20, 20, count).astype(dtype)
        edges = [0, 1, top - 1, top, 2 * top - 1]
    else:
        numbers = (
            rng.normal(0, 30, count).round(1).astype("f4" if t == "b16" else f"f{dtype.itemsize}")
        )
        ordinary = numbers.view(dtype)[1::2] if t == "b16" else numbers.view(dtype)
        unit = 1 << {"f16": 10, "b16": 7, "f32": 23, "f64": 52}[t]
        infinity = top - unit
        edges = [0, 1, unit - 1, unit, infinity - 1, infinity, infinity + unit // 2]
        edges += [top + edge for edge in edges]
        anything[anything & dtype.type(top - 1) > infinity] = top - 1  # no signalling NaNs
    choices = [anything, ordinary, rng.choice(np.array(edges, dtype), count)]
    return np.choose(rng.choice(3, count, p=[0.4, 0.45, 0.15]), choices)
