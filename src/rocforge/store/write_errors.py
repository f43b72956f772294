"""Names what is wrong when the store cannot be written to."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from rocforge.core.errors import UsageError

_FULL = (errno.ENOSPC, errno.EDQUOT)
_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


class ReadOnlyError(UsageError):
    """What is in the store can still be used."""


@contextlib.contextmanager
def explained(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        number, paths = error.errno, [error.filename, error.filename2]
        if isinstance(error, shutil.Error):  # copytree keeps only the text of its errors
            number = next((n for n in _FULL if os.strerror(n) in str(error)), None)
        inside = [path for path in paths if path and Path(str(path)).is_relative_to(home)]
        if number in _FULL and (inside or not any(paths)):
            raise UsageError(
                f"the disk of {home} is full",
                "run `rocforge cache.gc` or `rocforge clean`, or set ROCFORGE_HOME to a folder "
                "on a larger disk; finished steps are kept",
            ) from error
        if number in _READ_ONLY and inside:
            raise ReadOnlyError(
                f"the store is read-only, and this needs to write {inside[-1]} ({error.strerror})",
                "set ROCFORGE_HOME to a folder that you can write to",
            ) from error
        raise
