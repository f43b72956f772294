"""Every instruction that touches only registers, under the names of both chips."""

from rocforge.emulator.isa import (
    conversions,
    lanes,
    look_ups,
    matrix,
    moves,
    packed,
    scalar_alu,
    scalar_float,
    scaled,
    vector_alu,
)
from rocforge.emulator.isa.gfx950 import OLD_NAMES
from rocforge.emulator.isa.table import Table

DEFINITIONS: Table = {
    **scalar_alu.TABLE,
    **scalar_float.TABLE,
    **vector_alu.OPS,
    **conversions.BYTE_FLOATS,
    **packed.TABLE,
    **matrix.TABLE,
    **matrix.SPARSE,
    **scaled.TABLE,
    **lanes.TABLE,
    **look_ups.TABLE,
    **moves.TABLE,
}

TABLE: Table = {**DEFINITIONS, **{old: DEFINITIONS[new] for old, new in OLD_NAMES.items()}}
