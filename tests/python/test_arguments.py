"""What a kernel of `rocforge.tdm` makes of arrays and numbers."""

import ml_dtypes
import numpy as np
import pytest

from rocforge import RocforgeError, tdm

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("with_bindings")]

VIEW = "memref<?x?xi32, strided<[?, ?]>>"


def mark(first, second):
    tdm.memref.store(tdm.i32(7), first, [tdm.index(0), tdm.index(1)])
    tdm.memref.store(tdm.i32(9), second, [tdm.index(0), tdm.index(2)])


def put(out, value):
    tdm.memref.store(value, out, [tdm.index(0)])


def test_views_that_overlap_keep_their_strides():
    matrix = np.zeros((3, 3), np.int32)
    first, second = tdm.Kernel(mark, [VIEW, VIEW]).launch(1, 1, [matrix, matrix.T])
    assert first.tolist() == second.T.tolist() == [[0, 7, 0], [0, 0, 0], [9, 0, 0]]


def test_a_packed_memref_takes_a_view_only_if_it_overlaps_nothing():
    kernel, matrix = tdm.Kernel(mark, ["memref<?x?xi32>"] * 2), np.zeros((3, 3), np.int32)
    assert kernel.launch(1, 1, [matrix, matrix.copy().T])[1][0].tolist() == [0, 0, 9]
    with pytest.raises(RocforgeError, match="overlaps another argument"):
        kernel.launch(1, 1, [matrix, matrix.T])


def test_bf16_is_not_taken_for_f16():
    kernel = tdm.Kernel(put, ["memref<1xbf16>", "bf16"])
    assert kernel.launch(1, 1, [np.zeros(1, ml_dtypes.bfloat16), 1.5])[0].tolist() == [1.5]
    assert kernel.launch(1, 1, [np.zeros(1, np.uint16), 2])[0].tolist() == [0x4000]
    with pytest.raises(RocforgeError, match="was given float16"):
        kernel.launch(1, 1, [np.zeros(1, np.float16), 1.5])
