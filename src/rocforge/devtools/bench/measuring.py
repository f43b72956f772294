"""Measures rocforge as a user meets it: whole commands, each in a process of its own."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rocforge.store.forge import Forge


@dataclass(frozen=True)
class Measurement:
    name: str
    cpu_seconds: float
    wall_seconds: float = 0.0  # 0 where it was not taken
    peak_bytes: int = 0
    figure: str = ""  # what follows from the command's own report


def run(
    forge: Forge,
    name: str,
    home: Path,
    *arguments: str | Path,
    env: dict[str, str] | None = None,
) -> tuple[Measurement, str]:
    """Measures one command, and returns its output too."""
    settings = {
        "ROCFORGE_HOME": str(home),
        "ROCFORGE_DEBIAN_MIRROR": forge.settings.debian_mirror,
        "ROCFORGE_DEBIAN_SECURITY_MIRROR": forge.settings.debian_security_mirror,
        "ROCFORGE_DEBIAN_SNAPSHOT": forge.settings.debian_snapshot,
    }
    # The benchmark's own caches are unsigned.
    settings |= {"ROCFORGE_CACHE_TRUSTED_KEYS": "", "ROCFORGE_CACHE_SIGNING_KEY": ""}
    # A cold build must not come ready-made.
    settings |= {"ROCFORGE_CACHE": "", "ROCFORGE_TOOLCHAIN": ""} | (env or {})
    with forge.step(f"Measure {name}") as step:
        start = time.monotonic()
        # Away from the working directory, whose own recipes would hide the bundled ones.
        result = step.run([sys.executable, "-m", "rocforge", *arguments], cwd=home, env=settings)
        wall = time.monotonic() - start
    return Measurement(name, result.cpu_seconds, wall, result.peak_bytes), result.stdout
