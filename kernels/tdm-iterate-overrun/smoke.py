"""Passes only if the emulator reports the pass that leaves the tensor."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref


def launch() -> Launch:
    source = np.ones((9, 20), np.int32)
    return Launch(
        kernel="tdm_iterate_overrun",
        grid=(1, 1, 1),
        block=(32, 1, 1),
        # The margin is thinner than a pass, which therefore leaves the allocation.
        args=guarded_memref("source", source, expect=source, margin=1),
        expect_fault="iterate-overrun",
    )
