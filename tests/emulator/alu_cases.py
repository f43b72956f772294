"""Reads the two lists of cases, and generates those that follow a pattern."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

# What each gives for 0b1100 and 0b1010, and whether it sets the bits that are 0 in both.
BITWISE = {"and": 8, "or": 14, "xor": 6, "and_not1": 4}
BITWISE |= {"nand": ~8, "nor": ~14, "xnor": ~6, "or_not1": ~2}
# Whether each holds for a first source that is less, equal, greater and, if a float, unordered.
COMPARES = {"lt": "100", "le": "110", "eq": "010", "ge": "011", "gt": "001", "ne": "101"}
FLOAT_COMPARES = {"lt": "1000", "le": "1100", "eq": "0100", "ge": "0110", "gt": "0010"}
FLOAT_COMPARES |= {"nlt": "0111", "nle": "0011", "neq": "1011", "nge": "1001", "ngt": "1101"}
FLOAT_COMPARES |= {"lg": "1010", "nlg": "0101", "o": "1110", "u": "0001"}
FLOAT_LAYOUTS = {"f16": "e", "bf16": "f", "f32": "f", "f64": "d"}


@dataclass(frozen=True)
class Case:
    text: str
    before: dict[str, int]
    after: dict[str, int]
    chip: str = "gfx1250"
    # Set where the result is made of floats of this type, so that any NaN will do for another.
    float_type: str | None = None

    @classmethod
    def parse(cls, line, chip="gfx1250"):
        text, before, after = (part.strip() for part in (line + " ").rsplit("| ", 2))
        return cls(text, assignments(before), assignments(after), chip)


def assignments(text):
    return {name: int(value, 0) for name, value in re.findall(r"(\S+)=(\S+)", text)}


def lines_of(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def width_of(t):
    return int(re.sub(r"\D", "", t))


def encode(number, t):
    if t not in FLOAT_LAYOUTS:
        return int(number, 0) % 2 ** width_of(t)
    bits = int.from_bytes(struct.pack(f"<{FLOAT_LAYOUTS[t]}", float(number)), "little")
    return bits >> 16 if t == "bf16" else bits


def register(file, number, bits):
    return f"{file}[{number}:{number + 1}]" if bits == 64 else f"{file}{number}"


def operand(name, bits):
    return f"{name}.l" if name[0] == "v" and bits <= 16 else name


def expand(pattern):
    if not (braces := re.search(r"{(.*?)}", pattern)):
        return [pattern]
    head, tail = pattern[: braces.start()], pattern[braces.end() :]
    return [name for choice in braces[1].split(",") for name in expand(head + choice + tail)]


def value_case(mnemonic, example):
    *sources, _, result = example.split()
    types = re.findall(r"_((?:bf|fp|[fuib])\d+)(?=_|$)", mnemonic)
    file = "s" if re.match("(v_)?s_", mnemonic) else "v"
    operands, values = [], {}
    for position, text in enumerate([result, *sources]):
        own, _, numbers = text.rpartition(":")
        t = own or types[-1 if position else 0]
        elements = numbers.strip("[]").split(",") * (2 if mnemonic.startswith("v_pk_") else 1)
        bits = width_of(t) * len(elements)
        name = register(file, 2 * position, bits)
        operands.append(name if position and bits == 8 else operand(name, bits))
        values[name] = sum(encode(x, t) << width_of(t) * n for n, x in enumerate(elements))
        if not position:
            after, values[name] = dict(values), 0
            float_type = t if t in FLOAT_LAYOUTS else None
    return Case(f"{mnemonic} {', '.join(operands)}", values, after, float_type=float_type)


def value_cases():
    for line in lines_of("value_cases.txt"):
        patterns, *examples = line.split(" | ")
        mnemonics = [mnemonic for pattern in patterns.split() for mnemonic in expand(pattern)]
        yield from (value_case(mnemonic, example) for mnemonic in mnemonics for example in examples)


def listed_cases():
    chip = "gfx1250"
    for line in lines_of("alu_cases.txt"):
        if line.startswith("["):
            chip = line.strip("[]")
        else:
            yield Case.parse(line, chip)


def bitwise_cases():
    for bits, s0, mask in ((32, "s0", "exec_lo"), (64, "s[0:1]", "exec")):
        for name, result in BITWISE.items():
            yield Case(f"s_{name}_b{bits} {s0}, 12, 10", {}, {s0: result, "scc": 1})
        for name, result in (BITWISE | {"and_not0": 2, "or_not0": ~4}).items():
            after = {s0: 10, "exec_lo": result, "scc": 1}
            yield Case(f"s_{name}_saveexec_b{bits} {s0}, 12", {mask: 10}, after)


def vector_compares(name, t, first, second, holds):
    a = register("v", 2, width_of(t))
    sources = f"{operand(a, width_of(t))}, {second}"
    before = {a: encode(first, t), "exec_lo": 6}
    yield Case(f"v_cmp_{name}_{t}_e64 s0, {sources}", before, {"s0": 6 * holds})
    yield Case(f"v_cmpx_{name}_{t}_e64 {sources}", before, {"exec_lo": 6 * holds})


def scalar_compare(text, first, holds, chip="gfx1250"):
    return Case(text, {"s0": first, "scc": 1 - holds}, {"scc": holds}, chip)


def integer_compare_cases():
    for name, outcomes in COMPARES.items():
        # -1 is the least of the three if signed, and the greatest if not.
        for sign, firsts in {"i": (-1, 1, 2), "u": (0, 1, -1)}.items():
            for first, holds in zip(firsts, map(int, outcomes), strict=True):
                scalar = f"{name.replace('ne', 'lg')}_{sign}32"
                yield scalar_compare(f"s_cmp_{scalar} s0, 1", first, holds)
                yield scalar_compare(f"s_cmpk_{scalar} s0, 0x1", first, holds, "gfx950")
                for bits in (16, 32, 64):
                    yield from vector_compares(name, f"{sign}{bits}", str(first), 1, holds)


def float_compare_cases():
    for t, tiny in {"f16": "1e-7", "f32": "1e-40", "f64": "1e-310"}.items():
        for name, outcomes in FLOAT_COMPARES.items():
            for first, holds in zip(("-2", "1", "2", "nan"), map(int, outcomes), strict=True):
                yield from vector_compares(name, t, first, "1.0", holds)
                if t != "f64":
                    yield scalar_compare(f"s_cmp_{name}_{t} s0, 1.0", encode(first, t), holds)
        classes = ["nan", "-inf", "-1", f"-{tiny}", "-0", "0", tiny, "1", "inf"]
        for bit, first in enumerate(classes, start=1):
            yield from vector_compares("class", t, first, hex(1 << bit), 1)
            yield from vector_compares("class", t, first, hex(0x3FF ^ 1 << bit), 0)


CASES = [
    *listed_cases(),
    *value_cases(),
    *bitwise_cases(),
    *integer_compare_cases(),
    *float_compare_cases(),
]
