"""Every operation of `math` and `arith`, in every type, against numpy."""

import functools
import math
import operator
import re

import ml_dtypes
import numpy as np
import pytest

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
COUNT = 128
# Each thread takes a scalar, or a vector with more dimensions than LLVM's have.
FORMS = [("gfx1250", 1), ("gfx1250", 2), pytest.param("gfx950", 1, marks=pytest.mark.long)]


def through_floats(function):
    return lambda a: np.array([function(float(x)) for x in a], a.dtype)


def round_away(a):
    return np.copysign(np.floor(np.abs(a) + 0.5), a)


def smallest_normal(a):
    return ml_dtypes.finfo(a.dtype).smallest_normal


# These must be correctly rounded.
EXACT = {
    "arith.addf %a, %b": np.add,
    "arith.subf %a, %b": np.subtract,
    "arith.mulf %a, %b": np.multiply,
    "arith.divf %a, %b": np.divide,
    "arith.remf %a, %b": np.fmod,
    "arith.negf %a": np.negative,
    "arith.maximumf %a, %b": np.maximum,
    "arith.minimumf %a, %b": np.minimum,
    "arith.maxnumf %a, %b": np.fmax,
    "arith.minnumf %a, %b": np.fmin,
    "math.absf %a": np.abs,
    "math.ceil %a": np.ceil,
    "math.clampf %a to [%low, %high]": lambda a: np.clip(a, -1, 2),
    "math.copysign %a, %b": np.copysign,
    "math.floor %a": np.floor,
    "math.fma %a, %b, %high": lambda a, b: a * b + 2,
    "math.round %a": round_away,
    "math.roundeven %a": np.rint,
    "math.sqrt %a": lambda a: np.sqrt(a.astype(np.float64)),
    "math.trunc %a": np.trunc,
}
IN_NUMPY = """
    acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh tan
    tanh
"""
# These may be off by a few units in the last place.
APPROXIMATE = {
    **{f"math.{name} %a": getattr(np, re.sub("^a", "arc", name)) for name in IN_NUMPY.split()},
    "math.atan2 %a, %b": np.arctan2,
    "math.erf %a": through_floats(math.erf),
    "math.erfc %a": through_floats(math.erfc),
    "math.powf %a, %b": np.power,
    "math.rsqrt %a": lambda a: 1 / np.sqrt(a),
}
TESTS = {
    "math.isfinite %a": np.isfinite,
    "math.isinf %a": np.isinf,
    "math.isnan %a": np.isnan,
    "math.isnormal %a": lambda a: np.isfinite(a) & (np.abs(a) >= smallest_normal(a)),
    "arith.cmpf olt, %a, %b": np.less,
    "arith.cmpf oeq, %a, %b": np.equal,
    "arith.cmpf une, %a, %b": np.not_equal,
    "arith.cmpf uge, %a, %b": lambda a, b: ~(a < b),
}


def divided(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def power(a, b, bits):
    return pow(a, b % 2**bits, 2**bits) if b >= 0 or abs(a) == 1 else 0


# On Python's integers. An operation whose name ends in `ui` gets them as unsigned.
WHOLE = {
    "arith.addi %a, %b": operator.add,
    "arith.subi %a, %b": operator.sub,
    "arith.muli %a, %b": operator.mul,
    "arith.andi %a, %b": operator.and_,
    "arith.ori %a, %b": operator.or_,
    "arith.xori %a, %b": operator.xor,
    "arith.divsi %a, %b": divided,
    "arith.divui %a, %b": operator.floordiv,
    "arith.remsi %a, %b": lambda a, b: a - divided(a, b) * b,
    "arith.remui %a, %b": operator.mod,
    "arith.floordivsi %a, %b": operator.floordiv,
    **{f"arith.ceildiv{sign}i %a, %b": lambda a, b: -(-a // b) for sign in "su"},
    **{f"arith.max{sign}i %a, %b": max for sign in "su"},
    **{f"arith.min{sign}i %a, %b": min for sign in "su"},
    **{f"arith.shr{sign}i %a, %places": lambda a, b: a >> (b & 7) for sign in "su"},
    "arith.shli %a, %places": lambda a, b: a << (b & 7),
    "math.absi %a": lambda a, b: abs(a),
}
WITH_WIDTH = {
    "math.ctlz %a": lambda a, b, bits: bits - (a % 2**bits).bit_length(),
    "math.cttz %a": lambda a, b, bits: (a & -a).bit_length() - 1 if a else bits,
    "math.ctpop %a": lambda a, b, bits: (a % 2**bits).bit_count(),
    "math.ipowi %a, %b": power,
}


def floats(element):
    """Two arrays that pair up the special values, and go on at random."""
    facts, random = ml_dtypes.finfo(FLOATS[element]), np.random.default_rng(0)
    special = [0, -0.0, 1, -1, 0.5, -2.5, 1.5, np.inf, -np.inf, np.nan]
    special += [facts.max, facts.smallest_normal, facts.smallest_subnormal]
    a, b = random.standard_normal((2, COUNT)) * random.choice([0.01, 0.5, 3, 20], (2, COUNT))
    a[: len(special)] = b[len(special) : 2 * len(special)] = special
    return a.astype(FLOATS[element]), b.astype(FLOATS[element])


def integers(element):
    facts, random = np.iinfo(INTEGERS[element]), np.random.default_rng(0)
    a, b = random.integers(facts.min, facts.max, (2, COUNT)) >> random.integers(
        0, facts.bits - 2, (2, COUNT)
    )
    a[:8], b[:8] = [0, 1, -1, -1, 3, 2, facts.max, facts.min], [3, -2, -3, 4, 4, -1, 2, 3]
    return a.astype(INTEGERS[element]), np.where(b, b, 5).astype(INTEGERS[element])


def shaped(element, width):
    return element if width == 1 else f"vector<1x{width}x{element}>"


def constant(name, value, element, width):
    spelt = value if width == 1 else f"dense<{value}>"
    return f"%{name} = arith.constant {spelt} : {shaped(element, width)}\n"


@pytest.fixture(scope="module")
def evaluate(run_body):
    """Runs statements that each leave their result in `%r`, and returns a row for each."""

    def evaluate(statements, element, inputs, chip, width, prelude=""):
        def access(verb, memref, row):
            place = f"%{memref}[{row}, %at] : !{memref}"
            if width == 1:
                return f"memref.{verb} {place}"
            return f"vector.{verb} {place}, {shaped(element, width)}"

        lines = [
            "%c0 = arith.constant 0 : index",
            f"%width = arith.constant {width} : index",
            "%at = arith.muli %i, %width : index",
            "%a = " + access("load", "x", "%c0"),
            "%b = " + access("load", "y", "%c0"),
            prelude,
        ]
        for n, statement in enumerate(statements):
            lines += [
                re.sub(r"%([rt]\d?)\b", rf"%\1_{n}", statement),
                f"%row{n} = arith.constant {n} : index",
                access(f"store %r_{n},", "out", f"%row{n}"),
            ]
        x, y = (array.reshape(1, COUNT) for array in inputs)
        out = np.zeros((len(statements), COUNT), x.dtype)
        return run_body("\n".join(lines), COUNT // width, chip, x=x, y=y, out=out)["out"]

    return evaluate


def expected(text, function, a, b):
    with np.errstate(all="ignore"):
        return function(a, b) if "%b" in text else function(a)


def differences(found, exact, units):
    """Where `found` is more than so many units in its last place from the rounded `exact`."""
    facts = ml_dtypes.finfo(found.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(np.float64).astype(found.dtype).astype(np.float64)
        found = found.astype(np.float64)
        unit = np.ldexp(float(facts.eps), np.frexp(rounded)[1] - 1)
        unit = np.maximum(unit * (rounded != 0), float(facts.smallest_subnormal))
        is_near = np.abs(found - rounded) <= units * unit
    is_right = is_near | (found == rounded) | np.isnan(found) & np.isnan(rounded)
    return [(n, found[n], rounded[n]) for n in np.flatnonzero(~is_right)]


def wrong_rows(cases, rows):
    """`cases` gives the exact result of each statement, and the units that it may be off by."""
    found = {text: differences(row, *cases[text]) for text, row in zip(cases, rows, strict=True)}
    return {text: places[:3] for text, places in found.items() if places}


@pytest.mark.parametrize(("chip", "width"), FORMS)
@pytest.mark.parametrize("element", FLOATS)
def test_functions_of_floats(evaluate, element, chip, width):
    inputs, type_ = floats(element), shaped(element, width)
    with np.errstate(all="ignore"):
        a, b = (array.astype(np.float64).astype(np.longdouble) for array in inputs)
    units = 2 if element in ("f16", "bf16") else 4
    cases = {
        f"%r = {text} : {type_}": (expected(text, function, a, b), allowed)
        for table, allowed in ((EXACT, 0), (APPROXIMATE, units))
        for text, function in table.items()
    }
    cases[f"%r, %t = math.sincos %a : {type_}"] = expected("", np.sin, a, b), units
    cases[f"%t, %r = math.sincos %a : {type_}"] = expected("", np.cos, a, b), units
    for kind, exponent in [("i8", -3), ("i32", 5), ("i64", -3), ("i64", 2**62 + 1)]:
        raising = f"%r = math.fpowi %a, %t : {type_}, {shaped(kind, width)}"
        exact = expected("", lambda a, n=exponent: np.copysign(np.abs(a) ** n, a), a, b)
        cases[constant("t", exponent, kind, width) + raising] = exact, units
    for text, function in TESTS.items():
        statement = (
            f"%t = {text} : {type_}\n%r = arith.uitofp %t : {shaped('i1', width)} to {type_}"
        )
        cases[statement] = expected(text, function, *inputs), 0

    prelude = constant("low", -1.0, element, width) + constant("high", 2.0, element, width)
    rows = evaluate(cases, element, inputs, chip, width, prelude)
    assert not wrong_rows(cases, rows)


@pytest.mark.parametrize(("chip", "width"), FORMS)
@pytest.mark.parametrize("element", INTEGERS)
def test_functions_of_integers(evaluate, element, chip, width):
    inputs, type_, bits = integers(element), shaped(element, width), int(element[1:])
    functions = WHOLE | {t: functools.partial(f, bits=bits) for t, f in WITH_WIDTH.items()}
    cases = {f"%r = {text} : {type_}": function for text, function in functions.items()}
    for sign in "su":
        cases[f"%t, %r = arith.mul{sign}i_extended %a, %b : {type_}"] = lambda a, b: a * b >> bits
    carrying = f"%t, %t1 = arith.addui_extended %a, %b : {type_}, {shaped('i1', width)}"
    cases[f"{carrying}\n%r = arith.extui %t1 : {shaped('i1', width)} to {type_}"] = lambda a, b: (
        a + b >> bits
    )
    prelude = constant("seven", 7, element, width) + f"%places = arith.andi %b, %seven : {type_}"
    rows = evaluate(cases, element, inputs, chip, width, prelude)

    for (text, function), row in zip(cases.items(), rows, strict=True):
        a, b = (x.view(f"u{x.itemsize}") if re.search("ui[ _]", text) else x for x in inputs)
        right = [function(x, y) % 2**bits for x, y in zip(a.tolist(), b.tolist(), strict=True)]
        assert row.view(f"u{row.itemsize}").tolist() == right, text


NARROW_FLOATS = {
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
}


def rounded(values, dtype, mode):
    exact = values.astype(np.float64)
    unit = np.ldexp(float(ml_dtypes.finfo(dtype).eps), np.frexp(exact)[1] - 1)
    to_whole = {"downward": np.floor, "upward": np.ceil, "toward_zero": np.trunc}[mode]
    return to_whole(exact / unit) * unit


@pytest.mark.parametrize(("chip", "width"), FORMS)
@pytest.mark.parametrize("element", FLOATS)
def test_conversions_there_and_back(evaluate, element, chip, width):
    dtype, type_ = FLOATS[element], shaped(element, width)
    a = np.random.default_rng(0).uniform(-6, 6, COUNT).astype(dtype)
    b, cases = np.abs(a) * dtype(20), {}

    def through(other, there, back, exact, operand="%a"):
        middle = shaped(other, width)
        statement = f"""
            %t = arith.{there} {operand} : {type_} to {middle}
            %r = arith.{back} %t : {middle} to {type_}"""
        cases[statement] = exact, 0

    for other, narrow in (FLOATS | NARROW_FLOATS).items():
        if ml_dtypes.finfo(narrow).bits < ml_dtypes.finfo(dtype).bits:
            through(other, "truncf", "extf", a.astype(np.float64).astype(narrow))
            if other in FLOATS:
                for mode in ("downward", "upward", "toward_zero"):
                    through(other, "truncf", "extf", rounded(a, narrow, mode), f"%a {mode}")
    for other in INTEGERS:
        through(other, "fptosi", "sitofp", np.trunc(a))
        through(other, "fptoui", "uitofp", np.trunc(b), "%b")
    assert not wrong_rows(cases, evaluate(cases, element, (a, b), chip, width))
