"""Every instruction that touches memory."""

from rocforge.emulator.isa import scalar_memory, tensor, vector_memory
from rocforge.emulator.isa.table import Table

TABLE: Table = {**scalar_memory.TABLE, **tensor.TABLE, **vector_memory.TABLE}
