"""The container engine that the user has chosen: Docker, rootless Docker or Podman."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import docker
import requests
import urllib3
from docker.utils import kwargs_from_env

from rocforge.containers import endpoint
from rocforge.core.errors import BuildError, UsageError

if TYPE_CHECKING:
    from rocforge.devices.topology import Gpu

LOST = (requests.RequestException, urllib3.exceptions.HTTPError, ConnectionError)

_ANSWER_SECONDS = 10
_CALL_SECONDS = 120


class NoEngineError(UsageError):
    """Nothing answers at the engine's address."""


class Engine:
    def __init__(self) -> None:
        self.endpoint = endpoint.find()
        self.address = self.endpoint.address
        if self.address.startswith("ssh://"):
            raise NoEngineError(
                f"the container engine at {self.endpoint} could not mount this machine's files",
                "choose one on this machine, with DOCKER_CONTEXT or DOCKER_HOST",
            )
        try:
            if self.address.startswith("unix:///"):  # the SDK leaks a socket that leads nowhere
                Path(self.address.removeprefix("unix://")).stat()
            connection = kwargs_from_env({"DOCKER_HOST": self.address, **self.endpoint.tls})
            self.api = docker.APIClient(version="auto", timeout=_ANSWER_SECONDS, **connection)
        except (docker.errors.DockerException, OSError, ValueError, *LOST) as error:
            raise NoEngineError(
                f"no container engine answers at {self.endpoint}: {_root_cause(error)}",
                "start Docker or Podman and name its socket in DOCKER_HOST",
            ) from None
        self.api.timeout = _CALL_SECONDS

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()

    @functools.cached_property
    def is_rootless(self) -> bool:
        """If so, root in a container is the caller, and the host's ids mean nothing there."""
        with self.calling("describe itself"):
            return "name=rootless" in (self.api.info().get("SecurityOptions") or [])

    @functools.cached_property
    def is_podman(self) -> bool:
        with self.calling("describe itself"):
            parts = self.api.version().get("Components") or []
        return any(part["Name"].startswith("Podman") for part in parts)

    def access_problem(self, gpu: "Gpu") -> UsageError | None:
        """Why a container could not open a GPU that the caller can."""
        if not (self.is_rootless and (files := gpu.files_that_take_a_group)):
            return None
        return UsageError(
            f"a rootless engine cannot pass on the group, number {files[0].stat().st_gid}, "
            f"through which you open {files[0]}",
            f"have root run `setfacl -m u:{os.getuid()}:rw {' '.join(map(str, files))}`, "
            "or use --runtime host",
        )

    def image(self, name: str) -> dict[str, Any] | None:
        """What the engine knows of an image, if it has it."""
        with self.calling(f"look up {name}"), contextlib.suppress(docker.errors.NotFound):
            return dict(self.api.inspect_image(name))  # type: ignore[no-untyped-call]
        return None

    def require_listening(self) -> None:
        """An engine that shuts down kills its containers, and still answers on old connections."""
        self.api.close()
        with self.calling("answer"):
            self.api.ping()

    @contextlib.contextmanager
    def calling(self, purpose: str) -> Iterator[None]:
        """Turns the SDK's exceptions into messages."""
        try:
            yield
        except docker.errors.DockerException as error:
            reason = getattr(error, "explanation", None) or error
            raise BuildError(f"the container engine could not {purpose}: {reason}") from None
        except BrokenPipeError:  # our own output was closed
            raise
        except LOST as error:
            raise BuildError(
                f"the container engine at {self.address} went away: {_root_cause(error)}",
                "start it again and repeat the command; finished steps are kept",
            ) from None


def problem() -> str:
    """Why no engine answers. Empty if one does."""
    try:
        with Engine():
            return ""
    except UsageError as error:
        return str(error)


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = cause
    return getattr(error, "strerror", None) or str(error)
