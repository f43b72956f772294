"""The former name of `memory_ops`."""

from rocforge.emulator.isa.memory_ops import TABLE

__all__ = ["TABLE"]
