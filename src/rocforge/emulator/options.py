"""The choices that a user has in how a launch is emulated."""

import sys
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, get_args

from rocforge.core.errors import UsageError, suggest
from rocforge.gpu.faults import Fault, KernelWarning, check_allowed

DEFAULT_STEP_LIMIT = 100_000_000

IterateBounds = Literal["blind", "advance"]


def _warn(warning: Fault) -> None:
    warnings.warn(KernelWarning(warning), stacklevel=2)


def _print(text: str, is_error: bool) -> None:
    print(text, end="", file=sys.stderr if is_error else sys.stdout)


@dataclass(frozen=True)
class Options:
    # The wave-instructions after which a workgroup that writes no new result counts as hung.
    step_limit: int = DEFAULT_STEP_LIMIT
    # Whether the bounds check of an iterating transfer sees how far its passes have advanced.
    iterate_bounds: IterateBounds = "blind"
    # Gets one line for each transfer of the Tensor Data Mover.
    on_transfer: Callable[[str], None] | None = None
    # The kinds of fault that are only warnings.
    allow: Collection[str] = ()
    # Gets each warning once, when the launch has ended.
    on_warning: Callable[[Fault], None] = _warn
    # Gets what the kernel prints, and whether that is for stderr.
    on_output: Callable[[str, bool], None] = _print
    # Is called many times a second while a kernel runs. What it raises ends the launch.
    on_progress: Callable[[], None] = lambda: None
    # With 0, as many as there are processors for this process.
    threads: int = 0

    def __post_init__(self) -> None:
        if (bounds := self.iterate_bounds) not in get_args(IterateBounds):
            hint = suggest(bounds, get_args(IterateBounds))
            raise UsageError(f"there is no model of iteration called {bounds}", hint)
        check_allowed(self.allow)
