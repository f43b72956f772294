"""tdm.encode_descriptor gives the known dwords, whether its fields are attributes or operands."""

import json
import re
import subprocess
from pathlib import Path

import pytest

DATA = json.loads(Path(__file__).with_name("vectors.json").read_text())
VECTORS = DATA["upstream"] + DATA["corrected"]
FORMS = ["static", "dynamic"]


def function(vector, form):
    fields, lines = vector["fields"], []

    def value(number, type):
        lines.append(f"%v{len(lines)} = arith.constant {number} : {type}")
        return f"%v{len(lines) - 1}"

    def index(number):
        return str(number) if form == "static" else value(number, "index")

    size, tile, clauses = fields["elem_bytes"], fields["tile_dim"][::-1], []
    if pad := fields.get("pad"):
        amount, interval = (pad[f"{name}_dwords"] * 4 // size for name in ("amount", "interval"))
        clauses.append(f"pad {amount} every {interval}")
    if iterate := fields.get("iterate"):
        clauses.append(f"iterate {index(iterate['count'])}")
        clauses += [f"{key} {index(iterate[key])}" for key in ("lds_increment", "global_increment")]
    if gather := fields.get("gather"):
        rows = gather["indices"]
        type = f"vector<{len(rows)}xi{gather['index_bits']}>"
        clauses.append(f"gather({value(f'dense<{rows}>', type)} : {type})")
        tile = [len(rows), *tile]
    for key, keyword, type in [
        ("barrier_addr", "barrier", "i32"),
        ("workgroup_mask", "multicast", "i16"),
        ("early_timeout", "early_timeout", "i1"),
    ]:
        if key in fields:
            clauses.append(f"{keyword} {value(int(fields[key]), type)}")

    encode = f"""tdm.encode_descriptor
        global {value(fields["global_addr"], "i64")} lds {value(fields["lds_addr"], "i32")}
        element_bytes {size} extents [{", ".join(map(index, fields["tensor_dim"][::-1]))}]
        strides [{", ".join([*map(index, fields["tensor_stride"][::-1]), "1"])}]
        tile {tile} {" ".join(clauses)}"""
    body = "\n".join([*lines, f"%descriptor = {encode}", "tdm.load %descriptor", "return"])
    return f"func.func @{vector['name']}_{form}() {{\n{body}\n}}\n"


def dwords(count, constant):
    if constant == "zeroinitializer":
        return [0] * count
    return [int(number) % 2**32 for number in re.findall(r"i32 (-?\d+)", constant)]


@pytest.fixture(scope="module")
def groups(toolchain, dialect):
    """Each function's descriptor, which the translation to LLVM IR folds to constants."""
    text = "".join(function(vector, form) for vector in VECTORS for form in FORMS)
    passes = ["--convert-tdm-to-rocdl", "--convert-to-llvm", "--reconcile-unrealized-casts"]
    for command in (
        [dialect / "bin/tdm-opt", *passes],
        [toolchain.tool("mlir-translate"), "--mlir-to-llvmir"],
    ):
        text = subprocess.check_output(command, input=text, text=True)
    return {
        name: [
            dwords(int(count), constant)
            for count, constant in re.findall(r"<(\d) x i32> (zeroinitializer|<.*?>)", call)
        ]
        for name, call in re.findall(r"define void @(\w+)\(\).*\n(.*tensor.load.*)", text)
    }


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_the_dwords_are_the_known_ones(groups, vector, form):
    # Upstream leaves unused row indices undefined, where this lowering has zeros.
    expected = [[int(dword or "0", 16) for dword in vector[f"group{n}"]] for n in range(4)]
    assert groups[f"{vector['name']}_{form}"][:4] == expected
