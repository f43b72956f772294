"""Makes stdout and stderr take any text, and outlast their readers."""

import codecs
import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_ANY_TEXT = "rocforge.any-text"


class _Output(io.FileIO):
    """Drops what nobody reads, as after `| head`. The work, its files and its exit code stay."""

    _has_failed = False

    def write(self, data: "ReadableBuffer", /) -> int:
        if not self._has_failed:
            try:
                return super().write(data)
            except OSError as error:
                self._has_failed = True  # a full disk is reported once, and not again at exit
                if not isinstance(error, BrokenPipeError):
                    raise
        return memoryview(data).nbytes


def harden() -> None:
    """Leaves alone a stream that has been replaced already, by this function or a caller."""
    codecs.register_error(_ANY_TEXT, _escape)
    if sys.stdout is sys.__stdout__:
        sys.stdout = _reopen(sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _reopen(sys.stderr)


def _reopen(stream: TextIO | None) -> TextIO:
    if stream is None:  # it was closed from the start
        return io.TextIOWrapper(_Output(os.devnull, "w"), "utf-8", _ANY_TEXT)
    stream.flush()
    output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(output, stream.encoding, _ANY_TEXT, line_buffering=True)


def _escape(error: UnicodeError) -> tuple[str | bytes, int]:
    """The bytes of a file's name go out as they came in, so that a printed path works."""
    assert isinstance(error, UnicodeEncodeError)
    try:
        return codecs.lookup_error("surrogateescape")(error)
    except UnicodeError:
        return codecs.backslashreplace_errors(error)
