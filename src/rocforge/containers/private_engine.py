"""A Docker engine for CI and the tests, from Debian's packages, without installing them.

    python -m rocforge.containers.private_engine -- COMMAND [ARGUMENT ...]
    python -m rocforge.containers.private_engine --check

It needs root, and a machine on which no other engine runs, which is what --check tells by its exit
code. Its images are kept in ROCFORGE_HOME/private-engine from one run to the next.
"""

import contextlib
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from rocforge.bases.debian import programs
from rocforge.core import process, stopping
from rocforge.core.errors import RocforgeError, UnavailableError, UsageError
from rocforge.core.settings import Settings
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

SHARED = "ROCFORGE_TEST_ENGINE"  # the address of an engine that the tests may use as it is

_PACKAGES = ("docker.io", "containerd", "runc", "tini", "libdevmapper1.02.1", "libseccomp2")
_HINT = f"name a running engine's socket in {SHARED}"
_START_SECONDS = 120
# A second daemon would take the first one's bridge down, and share its containerd.
_SIGNS_OF_ANOTHER = (Path("/sys/class/net/docker0"), Path("/run/containerd/containerd.sock"))


def require_possible() -> None:
    if os.geteuid():
        raise UnavailableError("only root can start a private container engine", _HINT)
    if any(sign.exists() for sign in _SIGNS_OF_ANOTHER):
        raise UnavailableError("this machine runs a container engine of its own", _HINT)


@contextlib.contextmanager
def started(forge: Forge, data: Path | None = None) -> Iterator[str]:
    """Yields the value for DOCKER_HOST. Raises `UnavailableError` where no engine can start."""
    require_possible()
    docker = programs.ensure(forge, "Docker", _PACKAGES)
    data = data or forge.settings.home / "private-engine"
    with (
        forge.store.lock(Kind.ENGINES, key_of(data)),
        tempfile.TemporaryDirectory(prefix="engine-", ignore_cleanup_errors=True) as name,
        forge.step("Run a private container engine") as step,
        ThreadPoolExecutor(1) as background,
    ):
        state = Path(name)  # short, as a socket's path must be
        argv, environment = _command(docker, data, state)
        daemon = background.submit(step.run, argv, env=environment, check=False)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while "API listen on" not in step.log_path.read_text():
                if daemon.done() or time.monotonic() > deadline:
                    raise UnavailableError(f"dockerd did not start; see {step.log_path}", _HINT)
                time.sleep(0.1)
            yield f"unix://{state}/socket"
        finally:
            while not (daemon.done() or (state / "pid").exists()):
                time.sleep(0.1)
            if not daemon.done():
                os.kill(int((state / "pid").read_text()), signal.SIGTERM)
            wait([daemon])
            # dockerd leaves this behind once a container has used the host's network.
            step.run(["umount", "--quiet", state / "exec/netns/default"], check=False)


def _command(docker: Path, data: Path, state: Path) -> tuple[process.Argv, dict[str, str]]:
    """Containers get the host's network or none, so the daemon need not touch the firewall."""
    settings = {
        "hosts": [f"unix://{state}/socket"],
        "data-root": str(data),
        "exec-root": str(state / "exec"),
        "pidfile": str(state / "pid"),
        "init-path": str(docker / "usr/bin/tini-static"),
        "bridge": "none",
        **dict.fromkeys(["iptables", "ip-forward", "ip-masq", "userland-proxy"], False),
    }
    (state / "daemon.json").write_text(json.dumps(settings))

    def search_path(*folders: str) -> str:
        return os.pathsep.join(str(docker / top / f) for top in ("usr", "") for f in folders)

    return ["dockerd", "--config-file", state / "daemon.json"], {
        "PATH": search_path("bin", "sbin") + os.pathsep + "/usr/sbin:/usr/bin:/sbin:/bin",
        "LD_LIBRARY_PATH": search_path("lib/x86_64-linux-gnu"),
    }


def main(arguments: list[str]) -> int:
    def echo(line: str) -> None:
        print(line, end="", flush=True)

    try:
        if arguments == ["--check"]:
            require_possible()
            return 0
        if arguments[:1] != ["--"] or not arguments[1:]:
            raise UsageError("there is no command to run", "give it after --")
        with stopping.interruptible(), started(Forge(Settings.load())) as address:
            variables = {"DOCKER_HOST": address, SHARED: address, "DOCKER_TLS_VERIFY": ""}
            code = process.run(arguments[1:], env=variables, on_line=echo, check=False).exit_code
            return code if code >= 0 else 128 - code
    except RocforgeError as error:
        print(f"error: {error.with_hint()}", file=sys.stderr)
        return error.exit_code
    except stopping.Interrupted as stop:
        return stop.exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
