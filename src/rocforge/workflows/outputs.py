"""The files that a user asks to have written."""

from pathlib import Path

from rocforge.core.errors import UsageError


def output_file(name: str) -> Path:
    """The path of a file to write, whose folder now exists."""
    path = Path(name).expanduser()
    if path.is_dir():
        raise UsageError(f"{name} is a folder", "name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
