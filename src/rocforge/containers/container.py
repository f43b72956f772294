"""Runs one command in a container, as the caller and without privileges, and then removes it."""

import contextlib
import fcntl
import os
import secrets
import signal
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import docker

from rocforge.containers import engine as engines
from rocforge.containers import inside, network, streams
from rocforge.containers.engine import Engine
from rocforge.containers.mounts import Mounts
from rocforge.core import host
from rocforge.core.errors import BuildError
from rocforge.store.forge import Forge

DEFAULT_SECONDS = 600

LABEL = "rocforge.client"
_GRACE_SECONDS = 5
_LIMIT_HINT = "--runtime host has no such limit"

# rocforge holds a lock on a file that the container sees: its lifeline. The kernel releases it
# however rocforge ends, and this watcher then stops the command.
# An engine in a virtual machine does not see the lock, and so goes without a watcher.
_WATCH = """
file=$1; shift
if ! flock --nonblock "$file" true; then
  { flock "$file" true; kill $$; sleep 5; kill -9 $$; } >&- 2>&- &
fi
exec "$@"
"""
_ENTRYPOINT = ["sh", "-c", _WATCH, "sh", str(network.FOLDER / "lifeline")]


@dataclass(frozen=True)
class Job:
    image: str
    argv: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    mounts: Mounts = field(default_factory=Mounts)
    files: Mapping[str, str | Path] = field(default_factory=dict)  # texts and links, by name
    devices: Mapping[Path, Path] = field(default_factory=dict)  # the host's, by their path inside
    network: bool = False
    memory: int = field(default_factory=lambda: host.memory() // 2)
    seconds: float | None = DEFAULT_SECONDS
    interactive: bool = False  # it gets our input, and may write to its own file system


def run(
    forge: Forge, engine: Engine, job: Job, on_stdout: Callable[[bytes], object] | None = None
) -> int:
    """Returns the exit code. Output that `on_stdout` does not take is passed on as it comes."""
    api, name = engine.api, f"rocforge-{secrets.token_hex(6)}"
    terminal = job.interactive and streams.has_terminal()
    with _lifeline(forge, job.files) as folder, engine.calling("run a container"):
        remove_orphans(engine)
        try:
            _create(engine, name, job, folder, terminal)
            with streams.Attachment(api, name, job.interactive, terminal) as attachment:
                api.start(name)
                in_time = attachment.relay(job.seconds, on_stdout)
            if not in_time:
                raise BuildError(
                    f"hang: the container had not ended after {job.seconds:g} s, and was killed",
                    _LIMIT_HINT,
                )
            exit_code = int(api.wait(name)["StatusCode"])
            if exit_code:
                _raise_if_killed(engine, name, job, exit_code)
            return exit_code
        finally:
            _remove(engine, name)


def check(
    forge: Forge, engine: Engine, job: Job, on_stdout: Callable[[bytes], object] | None = None
) -> None:
    if exit_code := run(forge, engine, job, on_stdout):
        raise ContainerFailed(job, exit_code)


def output_of(forge: Forge, engine: Engine, job: Job) -> str:
    output = bytearray()
    check(forge, engine, job, output.extend)
    return output.decode(errors="replace")


class ContainerFailed(BuildError):
    """The command in a container failed, and has said why. Its exit code becomes ours."""

    def __init__(self, job: Job, exit_code: int) -> None:
        super().__init__(f"the container of {job.image} ended with exit code {exit_code}")
        self.exit_code = exit_code


def _create(engine: Engine, name: str, job: Job, folder: Path, terminal: bool) -> None:
    # By number, as the image does not know the host's groups, or gives their names other numbers.
    groups = sorted({str(device.stat().st_gid) for device in job.devices.values()})
    own = {str(network.FOLDER): folder}
    own |= {f"/etc/{name}": folder / name for name in ("passwd", "group") if name in job.files}
    binds = [
        docker.types.Mount(t, str(source), "bind", read_only=True) for t, source in own.items()
    ]
    config = engine.api.create_host_config(
        mounts=[*binds, *job.mounts.binds()],
        tmpfs=job.mounts.temporary(),
        read_only=not job.interactive,
        devices=[f"{outside}:{inside}:rw" for inside, outside in job.devices.items()],
        group_add=[] if engine.is_rootless else list(groups),
        network_mode="host" if job.network else "none",
        mem_limit=job.memory,
        memswap_limit=job.memory,
        cap_drop=["ALL"],
        # Under SELinux, the alternative is to relabel the user's files.
        security_opt=["no-new-privileges", "label=disable"],
        init=True,
    )
    engine.api.create_container(
        job.image,
        name=name,
        entrypoint=_ENTRYPOINT,
        command=list(job.argv),
        user="0:0" if engine.is_rootless else f"{os.getuid()}:{os.getgid()}",
        environment={**inside.mark(job.image), **job.mounts.variables(), **job.environment},
        working_dir=str(job.mounts.working_directory),
        labels=labels(),
        stdin_open=job.interactive,
        tty=terminal,
        stop_timeout=_GRACE_SECONDS,
        host_config=config,
        use_config_proxy=job.network,
    )


def _raise_if_killed(engine: Engine, name: str, job: Job, exit_code: int) -> None:
    """Names a failure that was not the command's own."""
    shortage = f"ran out of memory at its limit of {job.memory / 1e9:.1f} GB"
    hint = f"for a build, try a lower --jobs; {_LIMIT_HINT}"
    if engine.api.inspect_container(name)["State"]["OOMKilled"]:
        raise BuildError(f"the container {shortage}", hint)
    if exit_code > 128:
        engine.require_listening()
    # Podman 4.3 does not set OOMKilled: its monitor leaves the marker in the wrong folder.
    if exit_code == 128 + signal.SIGKILL and engine.is_podman:
        raise BuildError(f"the container was killed, and probably {shortage}", hint)


def _remove(engine: Engine, name: str) -> None:
    """SIGTERM first, so that a build tidies up. If the engine is gone, the lifeline ends it."""
    with contextlib.suppress(*engines.LOST):
        try:
            engine.api.stop(name, timeout=_GRACE_SECONDS)
        finally:
            engine.api.remove_container(name, force=True, v=True)


@contextlib.contextmanager
def _lifeline(forge: Forge, files: Mapping[str, str | Path]) -> Iterator[Path]:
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
