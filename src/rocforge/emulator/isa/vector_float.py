"""The f32 instructions with which LLVM divides integers."""

import operator

import numpy as np

from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Lanes


def _fused_multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """The sum is rounded to odd in f64, so that the rounding to f32 is the only one that shows."""
    product = a.astype(np.float64) * b  # exact
    total = product + c
    from_c = total - product
    error = (product - (total - from_c)) + (c - from_c)
    is_even = total.view(np.uint64) & 1 == 0
    odd = np.nextafter(total, np.copysign(np.inf, error))
    return np.where(is_even & (np.abs(error) > 0), odd, total)


def _to_u32(a: Lanes) -> Lanes:
    return np.asarray(np.clip(np.nan_to_num(a.astype(np.float64)), 0, 2**32 - 1))


TABLE = {
    "v_cvt_f32_u32": VectorOp("f32 <- u32", lambda a: a),
    "v_cvt_f32_ubyte0": VectorOp("f32 <- u32", lambda a: a & 0xFF),
    "v_cvt_u32_f32": VectorOp("u32 <- f32", _to_u32),
    "v_trunc_f32": VectorOp("f32 <- f32", np.trunc),
    "v_rcp_f32": VectorOp("f32 <- f32", np.reciprocal),
    "v_rcp_iflag_f32": VectorOp("f32 <- f32", np.reciprocal),
    "v_add_f32": VectorOp("f32 <- f32 f32", operator.add),
    "v_mul_f32": VectorOp("f32 <- f32 f32", operator.mul),
    "v_ldexp_f32": VectorOp("f32 <- f32 i32", np.ldexp),
    "v_fma_f32": VectorOp("f32 <- f32 f32 f32", _fused_multiply_add),
    "v_fmamk_f32": VectorOp("f32 <- f32 f32 f32", _fused_multiply_add),
    "v_fmac_f32": VectorOp("f32 <- f32 f32 old", _fused_multiply_add),
}
