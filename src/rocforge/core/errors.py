"""The failures that users see as a message and a hint, never as a traceback."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator

from rocforge.core.redaction import redact


class RocforgeError(Exception):
    """A failure with a known cause. `hint` names the way out."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(redact(message))
        self.hint = redact(hint)

    def with_hint(self) -> str:
        return f"{self}\nhint: {self.hint}" if self.hint else str(self)


class BuildError(RocforgeError):
    """A build or a test failed."""


class UsageError(RocforgeError):
    """Bad input, or a missing prerequisite."""

    exit_code = 2


class UnavailableError(UsageError):
    """Something could not be fetched from one place. Another place may still have it."""


class RefusedError(UnavailableError):
    """A server answered, but not with the file. It may still have others."""


@contextlib.contextmanager
def explaining_memory() -> Iterator[None]:
    """Turns a lack of memory into an error with a way out."""
    try:
        yield
    except MemoryError as error:
        raise BuildError(
            f"memory ran out: {error}".removesuffix(": "),
            "free some, or use smaller inputs: a launch holds a copy of each buffer",
        ) from None


def suggest(name: str, choices: Iterable[str]) -> str:
    """A hint for a mistyped name: the nearest valid one, or else all of them."""
    names = sorted(choices)
    if nearest := difflib.get_close_matches(name, names, n=1):
        return f"did you mean {nearest[0]}?"
    return f"choose from {', '.join(names)}"
