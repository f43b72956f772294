"""Exposes rocforge's tasks to `invoke`."""

from rocforge.tasks import namespace, streams

__all__ = ["namespace"]

streams.harden()  # here already, as `invoke --list` runs no task
