"""Passes only if the emulator reports the lost carry."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref


def launch() -> Launch:
    source = np.ones((4, 96), np.int32)
    return Launch(
        kernel="tdm_kloop_no_carry",
        grid=(1, 1, 1),
        block=(32, 1, 1),
        args=guarded_memref("source", source, expect=source, straddle_4gib=100),
        expect_fault="address-carry",
    )
