"""Ends a container whose rocforge could not, because it was killed or lost the engine.

rocforge holds a lock on a file that the container sees. The kernel releases it however rocforge
ends, and a watcher in the container then stops the command.
"""

import contextlib
import fcntl
import os
import socket
from collections.abc import Iterator, Mapping
from pathlib import Path

import docker

from rocforge.containers import network
from rocforge.containers.engine import Engine
from rocforge.forge import Forge

LABEL = "rocforge.client"

# An engine in a virtual machine does not see the lock, and so goes without a watcher.
_WATCH = """
file=$1; shift
if ! flock --nonblock "$file" true; then
  { flock "$file" true; kill $$; sleep 5; kill -9 $$; } >&- 2>&- &
fi
exec "$@"
"""
ENTRYPOINT = ["sh", "-c", _WATCH, "sh", str(network.FOLDER / "lifeline")]


@contextlib.contextmanager
def held(forge: Forge, files: Mapping[str, str | Path]) -> Iterator[Path]:
    """A private folder with the locked file, and these texts and links."""
    with forge.store.scratch() as folder, (folder / "lifeline").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        for name, content in files.items():
            if isinstance(content, Path):
                (folder / name).symlink_to(content)
            else:
                (folder / name).write_text(content)
        yield folder


def labels() -> dict[str, str]:
    return {LABEL: _namespace(), f"{LABEL}.pid": str(os.getpid())}


def remove_orphans(engine: Engine) -> None:
    """What is left of containers whose rocforge has died."""
    for found in engine.api.containers(all=True, filters={"label": f"{LABEL}={_namespace()}"}):
        if not Path("/proc", found["Labels"][f"{LABEL}.pid"]).exists():
            with contextlib.suppress(docker.errors.APIError):  # another run was quicker
                engine.api.remove_container(found["Id"], force=True, v=True)


def _namespace() -> str:
    """Whose process ids ours can be compared with."""
    return f"{socket.gethostname()}/{Path('/proc/self/ns/pid').stat().st_ino}/{os.getuid()}"
