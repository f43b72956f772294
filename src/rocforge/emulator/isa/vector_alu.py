"""The vector instructions that work on one lane at a time."""

from rocforge.emulator.isa import (
    compares,
    conversions,
    division,
    vector_bits,
    vector_float,
    vector_integer,
)

OPS = {
    **vector_integer.TABLE,
    **vector_bits.TABLE,
    **vector_float.TABLE,
    **division.TABLE,
    **compares.TABLE,
    **conversions.TABLE,
}
