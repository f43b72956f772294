"""What a process knows of the container that rocforge has started it in."""

import json
import os
from pathlib import Path

TOOLS = "ROCFORGE_PREPARED_TOOLS"
_MARK = "ROCFORGE_CONTAINER"


def current() -> str:
    """The image of the container that this process is in, if it is one of rocforge's."""
    return os.environ.get(_MARK, "")


def prepared_tools() -> dict[str, Path]:
    """In the container for kernels, which cannot build: what was built for it, by name."""
    return {name: Path(path) for name, path in json.loads(os.environ.get(TOOLS, "{}")).items()}


def mark(image: str) -> dict[str, str]:
    return {_MARK: image}


def without_own_code() -> dict[str, str]:
    """Undoes, for a user's program, the variables by which a container finds rocforge."""
    is_mounted = current() and os.environ.get("PYTHONSAFEPATH")
    return {"PYTHONPATH": "", "PYTHONSAFEPATH": ""} if is_mounted else {}
