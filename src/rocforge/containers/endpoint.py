"""Where the container engine is, found as the `docker` command finds it.

The SDK's own reader is not used: it takes an unknown context for the default engine, and finds no
context until there is a config.json.
"""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from rocforge.core import text
from rocforge.core.errors import UsageError

T = TypeVar("T")

_DEFAULT_ADDRESS = "unix:///var/run/docker.sock"
_HINT = "choose a context that `docker context ls` shows, or name a socket in DOCKER_HOST"


@dataclass(frozen=True)
class Endpoint:
    address: str
    context: str = ""
    tls: dict[str, str] = field(default_factory=dict)  # as DOCKER_CERT_PATH and DOCKER_TLS_VERIFY

    def __str__(self) -> str:
        return f"{self.address} (Docker's context {self.context})" if self.context else self.address


class _Configuration(msgspec.Struct, rename="camel"):
    current_context: str | None = None


class _Connection(msgspec.Struct):
    host: str = msgspec.field(name="Host", default="")
    skips_verification: bool = msgspec.field(name="SkipTLSVerify", default=False)


class _Context(msgspec.Struct, rename="pascal"):
    endpoints: dict[str, _Connection]


def find() -> Endpoint:
    """By DOCKER_HOST, or else DOCKER_CONTEXT, or else the context of `docker context use`."""
    tls = {n: os.environ[n] for n in ("DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY") if n in os.environ}
    if address := os.environ.get("DOCKER_HOST", "").strip():
        return Endpoint(address, tls=tls)
    folder = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"))  # noqa: PTH111
    name = os.environ.get("DOCKER_CONTEXT")
    if not name and (configuration := _read(folder / "config.json", _Configuration)):
        name = configuration.current_context
    if not name or name == "default":
        return Endpoint(_DEFAULT_ADDRESS, tls=tls)
    return _of_context(folder / "contexts", name)


def _of_context(contexts: Path, name: str) -> Endpoint:
    digest = hashlib.sha256(text.encode(name)).hexdigest()
    context = _read(contexts / "meta" / digest / "meta.json", _Context)
    if not (context and (connection := context.endpoints.get("docker"))):
        raise UsageError(f"Docker has no context named {name}", _HINT)
    tls = {}
    if (certificates := contexts / "tls" / digest / "docker").is_dir():
        verify = "" if connection.skips_verification else "1"
        tls = {"DOCKER_CERT_PATH": str(certificates), "DOCKER_TLS_VERIFY": verify}
    return Endpoint(connection.host or _DEFAULT_ADDRESS, name, tls)


def _read(file: Path, schema: type[T]) -> T | None:
    try:
        return msgspec.json.decode(text.decode(file.read_bytes()).strip() or "{}", type=schema)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, msgspec.DecodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(
            f"cannot read Docker's {file}: {reason}", "mend it, or name a socket in DOCKER_HOST"
        ) from None
