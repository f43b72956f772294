"""The TDM dialect's operations. Importing this registers its passes.

A context has the dialect if it is made after the import.
"""

from .._mlir_libs import get_dialect_registry as _get_dialect_registry
from ..ir import Type as _Type
from . import _tdm
from ._tdm_atom_ops_gen import *  # noqa: F403
from ._tdm_loop_ops_gen import *  # noqa: F403
from ._tdm_ops_gen import *  # noqa: F403

_tdm.register_dialect(_get_dialect_registry())


def descriptor_type() -> _Type:
    """The result type of the operations that make or update a descriptor."""
    return _Type.parse("!tdm.descriptor")
