"""Settings, from the environment or else from the `rocforge` part of Invoke's configuration."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.core import host
from rocforge.core.errors import UsageError

OFF = "none"  # in place of an address

_SNAPSHOTS = "https://snapshot.debian.org"
_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")


@dataclass(frozen=True)
class Settings:
    home: Path
    offline: bool = False
    debian_mirror: str = ""
    debian_security_mirror: str = ""
    debian_snapshot: str = OFF  # only `load` turns to the public service
    conda_mirror: str = ""  # of the channel conda-forge
    rocm_path: Path | None = None
    hip_platform: str = ""
    toolchain: Path | None = None  # an unpacked package, used in place of building one
    cache: str = ""
    cache_trusted_keys: str = ""
    cache_signing_key: str = field(default="", repr=False)  # the key, or its file
    base_image: str = ""
    workers: str = ""  # as DISTCC_HOSTS has them
    ccache: bool = True
    locked: bool = False
    dry: bool = False  # the store may be read, but not changed
    jobs: int = field(default_factory=host.default_jobs)

    @classmethod
    def load(cls, configured: Mapping[str, object] | None = None) -> "Settings":
        def get(name: str, prefix: str = "ROCFORGE_") -> str:
            value = os.environ.get(prefix + name.upper()) or (configured or {}).get(name)
            return "" if value is None else str(value)

        def switch(name: str, default: bool) -> bool:
            value = get(name).lower()
            if value and value not in _YES + _NO:
                raise UsageError(f"ROCFORGE_{name.upper()} is {value!r}", "set it to 1 or 0")
            return value in _YES if value else default

        def key(name: str) -> str:
            """Not every way to run rocforge reads the configuration, and each must check keys."""
            variable = f"ROCFORGE_{name.upper()}"
            if name in (configured or {}):
                raise UsageError(f"{name} cannot be in Invoke's configuration", f"set {variable}")
            return os.environ.get(variable, "")

        cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        rocm_path = get("rocm_path", prefix="")
        return cls(
            home=Path(get("home") or Path(cache, "rocforge")).expanduser().resolve(),
            offline=switch("offline", default=False),
            debian_mirror=get("debian_mirror"),
            debian_security_mirror=get("debian_security_mirror"),
            debian_snapshot=get("debian_snapshot") or _SNAPSHOTS,
            conda_mirror=get("conda_mirror"),
            rocm_path=Path(rocm_path).expanduser().absolute() if rocm_path else None,
            hip_platform=get("hip_platform", prefix=""),
            toolchain=Path(get("toolchain")).expanduser().resolve() if get("toolchain") else None,
            cache=get("cache"),
            cache_trusted_keys=key("cache_trusted_keys"),
            cache_signing_key=key("cache_signing_key"),
            base_image=get("base_image"),
            workers=get("workers"),
            ccache=switch("ccache", default=True),
        )
