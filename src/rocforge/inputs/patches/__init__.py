"""Patches: reading them, judging whether they fit a tree, and applying them."""

from rocforge.inputs.patches.patch import Patch, load, read

__all__ = ["Patch", "load", "read"]
