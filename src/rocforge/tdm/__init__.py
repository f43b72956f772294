"""Write TDM kernels in Python, with the names that FlyDSL's users know.

Each function adds operations of the TDM dialect at MLIR's current insertion point. `ir`, and
dialects such as `arith`, `gpu` and `scf`, are MLIR's own modules; `ops` is all of the TDM dialect.
"""

from typing import Any

from rocforge.tdm import bindings
from rocforge.tdm.atoms import (
    Layout,
    copy,
    make_layout,
    make_tiled_tdm_atom,
    tdm_partition,
    tile_at,
)
from rocforge.tdm.descriptors import (
    add_addr_with_carry,
    get_addr,
    load,
    make_descriptor,
    make_gather_descriptor,
    store,
    update_tensor_descriptor_2d_addr64,
    update_tensor_descriptor_2d_addr_lo,
    update_tensor_descriptor_2d_addr_lo_hi,
    update_tensor_gather_descriptor_addr64,
    update_tensor_gather_descriptor_addr_lo,
    update_tensor_gather_descriptor_addr_lo_hi,
    wait,
)
from rocforge.tdm.kernels import Kernel, kernel
from rocforge.tdm.values import Value, i32, index

__all__ = [
    "Kernel",
    "Layout",
    "Value",
    "add_addr_with_carry",
    "copy",
    "get_addr",
    "i32",
    "index",
    "kernel",
    "load",
    "make_descriptor",
    "make_gather_descriptor",
    "make_layout",
    "make_tiled_tdm_atom",
    "store",
    "tdm_partition",
    "tile_at",
    "update_tensor_descriptor_2d_addr64",
    "update_tensor_descriptor_2d_addr_lo",
    "update_tensor_descriptor_2d_addr_lo_hi",
    "update_tensor_gather_descriptor_addr64",
    "update_tensor_gather_descriptor_addr_lo",
    "update_tensor_gather_descriptor_addr_lo_hi",
    "wait",
]


def __getattr__(name: str) -> Any:
    """Loads the bindings on first use, so that the rest can be imported before they are built."""
    if name not in bindings.MODULES:
        raise AttributeError(f"module 'rocforge.tdm' has no attribute {name!r}")
    return getattr(bindings.mlir, name)
