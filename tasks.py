"""Exposes rocforge's tasks to `invoke`."""

from rocforge.tasks import namespace

__all__ = ["namespace"]
