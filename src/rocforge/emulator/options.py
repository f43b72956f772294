"""The choices that a user has in how a launch is emulated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

DEFAULT_STEP_LIMIT = 3_000_000

IterateBounds = Literal["blind", "advance"]


@dataclass(frozen=True)
class Options:
    # The wave-instructions after which one workgroup counts as hung.
    step_limit: int = DEFAULT_STEP_LIMIT
    # Whether the bounds check of an iterating transfer sees how far its passes have advanced.
    iterate_bounds: IterateBounds = "blind"
    # Gets one line for each transfer of the Tensor Data Mover.
    on_transfer: Callable[[str], None] | None = None
