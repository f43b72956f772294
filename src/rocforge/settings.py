"""Settings, from the environment or else from the `rocforge` part of Invoke's configuration."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rocforge import host
from rocforge.errors import UsageError

_YES = ("1", "true", "yes", "on")
_NO = ("", "0", "false", "no", "off")


@dataclass(frozen=True)
class Settings:
    home: Path
    offline: bool = False
    debian_mirror: str = ""
    rocm_path: Path | None = None
    hip_platform: str = ""
    locked: bool = False
    jobs: int = field(default_factory=host.default_jobs)

    @classmethod
    def load(cls, configured: Mapping[str, object] | None = None) -> "Settings":
        def get(name: str, prefix: str = "ROCFORGE_") -> str:
            value = os.environ.get(prefix + name.upper()) or (configured or {}).get(name)
            return "" if value is None else str(value)

        offline = get("offline").lower()
        if offline not in _YES + _NO:
            raise UsageError(f"ROCFORGE_OFFLINE is {offline!r}", "set it to 1 or 0")
        cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        rocm_path = get("rocm_path", prefix="")
        return cls(
            home=Path(get("home") or Path(cache, "rocforge")).expanduser().resolve(),
            offline=offline in _YES,
            debian_mirror=get("debian_mirror"),
            rocm_path=Path(rocm_path).expanduser().absolute() if rocm_path else None,
            hip_platform=get("hip_platform", prefix=""),
        )
