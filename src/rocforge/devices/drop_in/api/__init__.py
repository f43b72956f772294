"""HIP's functions, by their own names."""

from rocforge.devices.drop_in.api import devices, launches, memory, modules, streams
from rocforge.devices.drop_in.api.table import run

__all__ = ["devices", "launches", "memory", "modules", "run", "streams"]
