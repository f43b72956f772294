"""The operations of `vector`, against numpy."""

import re

import ml_dtypes
import numpy as np
import pytest

DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f64": np.float64}
PRELUDE = """
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %three = gpu.block_dim y
    %zero = arith.constant 0.0 : T
    %a = vector.transfer_read %x[%c0, %c0], %zero : !x, vector<4x4xT>
    %b = vector.transfer_read %y[%c0, %c0], %zero : !y, vector<4x4xT>
    %u = vector.extract %a[0] : vector<4xT> from vector<4x4xT>
    %v = vector.extract %b[0] : vector<4xT> from vector<4x4xT>
    %mask = vector.create_mask %three : vector<4xi1>
    %masks = vector.create_mask %c2, %three : vector<4x4xi1>
    %order = arith.constant dense<[2, 0, 3, 1]> : vector<4xi32>
"""
MATMUL = """{
    indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                     affine_map<(m, n, k) -> (m, n)>],
    iterator_types = ["parallel", "parallel", "reduction"]}"""
MASK = np.arange(4) < 3
MASKS = np.outer(np.arange(4) < 2, MASK)

# Each leaves in %r a vector of the shape that its function gives. %a and %b are M; %u and %v are V.
CASES = {
    "%r = vector.transpose %a, [1, 0] : M to M": lambda a, b: a.T,
    "%r = vector.broadcast %u : V to M": lambda a, b: np.tile(a[0], (4, 1)),
    "%r = vector.fma %a, %b, %a : M": lambda a, b: a * b + a,
    "%r = vector.outerproduct %u, %v, %a : V, V": lambda a, b: np.outer(a[0], b[0]) + a,
    f"%r = vector.contract {MATMUL} %a, %b, %a : M, M into M": lambda a, b: a @ b + a,
    "%r = vector.multi_reduction <add>, %a, %v [0] : M to V": lambda a, b: a.sum(0) + b[0],
    "%r = vector.multi_reduction <maximumf>, %a, %v [1] : M to V": (
        lambda a, b: np.maximum(a.max(1), b[0])
    ),
    **{
        f"""%t = vector.reduction <{kind}>, %u : V into T
            %r = vector.broadcast %t : T to V""": lambda a, b, f=function: np.full(4, f(a[0]))
        for kind, function in {
            "add": np.sum,
            "mul": np.prod,
            "minnumf": np.min,
            "maxnumf": np.max,
            "minimumf": np.min,
        }.items()
    },
    """%t = vector.mask %mask { vector.reduction <add>, %u : V into T } : vector<4xi1> -> T
       %r = vector.broadcast %t : T to V""": lambda a, b: np.full(4, a[0, :3].sum()),
    """%r = vector.mask %masks { vector.multi_reduction <add>, %a, %v [0] : M to V }
           : vector<4x4xi1> -> V""": lambda a, b: (a * MASKS).sum(0) + b[0],
    f"""%t = vector.create_mask %c4, %c4, %three : vector<4x4x4xi1>
        %r = vector.mask %t {{ vector.contract {MATMUL} %a, %b, %a : M, M into M }}
            : vector<4x4x4xi1> -> M""": lambda a, b: a[:, :3] @ b[:3] + a,
    """%r, %t = vector.scan <add>, %a, %v {inclusive = true, reduction_dim = 1} : M, V""": (
        lambda a, b: a.cumsum(1)
    ),
    "%r = vector.shuffle %u, %v [7, 0, 5, 2] : V, V": (
        lambda a, b: np.concatenate([a[0], b[0]])[[7, 0, 5, 2]]
    ),
    "%r = vector.shuffle %a, %b [7, 0, 5, 2] : M, M": (
        lambda a, b: np.concatenate([a, b])[[7, 0, 5, 2]]
    ),
    """%t = vector.interleave %a, %b : M -> vector<4x8xT>
       %t1, %r = vector.deinterleave %t : vector<4x8xT> -> M""": lambda a, b: b,
    """%t = vector.extract_strided_slice %a {offsets = [1, 2], sizes = [2, 2], strides = [1, 1]}
           : M to vector<2x2xT>
       %r = vector.shape_cast %t : vector<2x2xT> to V""": lambda a, b: a[1:3, 2:].ravel(),
    "%r = vector.insert_strided_slice %v, %a {offsets = [3, 0], strides = [1]} : V into M": (
        lambda a, b: np.vstack([a[:3], b[0]])
    ),
    """%t = vector.extract %u[%three] : T from V
       %r = vector.insert %t, %v[%three] : T into V""": lambda a, b: np.where(MASK, b[0], a[0]),
    """%t:4 = vector.to_elements %u : V
       %r = vector.from_elements %t#3, %t#2, %t#1, %t#0 : V""": lambda a, b: a[0, ::-1],
    """%t = vector.step : vector<4xindex>
       %t1 = arith.index_cast %t : vector<4xindex> to vector<4xi32>
       %r = arith.sitofp %t1 : vector<4xi32> to V""": lambda a, b: np.arange(4),
    "%r = arith.select %masks, %a, %b : vector<4x4xi1>, M": lambda a, b: np.where(MASKS, a, b),
    "%r = vector.load %x[%c0, %c0] : !x, M": lambda a, b: a,
    "%r = vector.transfer_read %x[%c2, %three], %zero : !x, M": (
        lambda a, b: np.pad(a, (0, 4))[2:6, 3:7]
    ),
    """%r = vector.transfer_read %x[%c0, %c0], %zero
           {permutation_map = affine_map<(i, j) -> (j, i)>} : !x, M""": lambda a, b: a.T,
    """%r = vector.mask %masks { vector.transfer_read %x[%c0, %c0], %zero : !x, M }
           : vector<4x4xi1> -> M""": lambda a, b: a * MASKS,
    "%r = vector.maskedload %x[%c2, %c0], %mask, %v : !x, vector<4xi1>, V into V": (
        lambda a, b: np.where(MASK, a[2], b[0])
    ),
    """%r = vector.gather %x[%c2, %c0] [%order], %mask, %v
           : !x, vector<4xi32>, vector<4xi1>, V into V""": (
        lambda a, b: np.where(MASK, a[2, [2, 0, 3, 1]], b[0])
    ),
    "%r = vector.expandload %x[%c2, %c0], %mask, %v : !x, vector<4xi1>, V into V": (
        lambda a, b: np.where(MASK, a[2], b[0])
    ),
}
# Each writes to %out at [%at, %c0, %c0].
STORES = {
    "vector.maskedstore PLACE, %mask, %u : !out, vector<4xi1>, V": lambda a, b: a[0] * MASK,
    "vector.compressstore PLACE, %mask, %u : !out, vector<4xi1>, V": lambda a, b: a[0] * MASK,
    "vector.scatter PLACE [%order], %mask, %u : !out, vector<4xi32>, vector<4xi1>, V": (
        lambda a, b: (a[0] * MASK)[[1, 3, 0, 2]]
    ),
    "vector.store %a, PLACE : !out, M": lambda a, b: a,
}


@pytest.mark.parametrize("element", DTYPES)
def test_operations_on_vectors(run_body, element):
    a, b = np.random.default_rng(0).choice([-3, -2, -1, 1, 2, 3], (2, 4, 4))
    cases = {text: function(a, b) for text, function in (CASES | STORES).items()}
    lines = []
    for n, (text, right) in enumerate(cases.items()):
        if text in CASES:
            text += f"\nvector.transfer_write %r, PLACE : {'V' if right.ndim == 1 else 'M'}, !out"
        lines.append(f"%at{n} = arith.constant {n} : index")
        lines.append(
            re.sub(r"%([rt]\d?)\b", rf"%\1_{n}", text).replace("PLACE", f"%out[%at{n}, %c0, %c0]")
        )
    # The block is three threads high, which gives a 3 that the compiler cannot see.
    body = f"""
        %row = gpu.thread_id y
        %is_first = arith.cmpi eq, %row, %i : index
        scf.if %is_first {{ {PRELUDE} {chr(10).join(lines)} }}"""
    body = re.sub(r"\bM\b", "vector<4x4xT>", re.sub(r"\bV\b", "vector<4xT>", body))
    body = re.sub(r"T\b", element, body)

    x, y, out = (v.astype(DTYPES[element]) for v in (a, b, np.zeros((len(cases), 4, 4))))
    found = run_body(body, (1, 3), x=x, y=y, out=out)["out"].astype(np.float64)
    for (text, right), tile in zip(cases.items(), found, strict=True):
        np.testing.assert_array_equal(tile if right.ndim == 2 else tile[0], right, text)
