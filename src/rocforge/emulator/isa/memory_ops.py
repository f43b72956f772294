"""Every instruction that touches memory."""

from rocforge.emulator.isa import (
    atomics,
    lane_transfers,
    scalar_memory,
    tensor,
    transposing,
    vector_memory,
)
from rocforge.emulator.isa.gfx950_memory import with_gfx950
from rocforge.emulator.isa.table import Table

TABLE: Table = {
    **with_gfx950({**scalar_memory.TABLE, **vector_memory.TABLE, **atomics.TABLE}),
    **transposing.TABLE,
    **lane_transfers.TABLE,
    **tensor.TABLE,
}
