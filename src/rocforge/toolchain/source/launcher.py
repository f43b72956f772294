"""What stands before the compiler: ccache where it is installed, and distcc for the workers."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from rocforge.core.errors import UsageError
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

# The user's variables that a build keeps. They say where results are kept or made, and how fast.
SETTINGS = (
    *("CCACHE_DIR", "CCACHE_TEMPDIR", "CCACHE_MAX*", "CCACHE_*COMPRESS*", "CCACHE_UMASK"),
    *("CCACHE_REMOTE_*", "CCACHE_RESHARE", "CCACHE_NAMESPACE", "CCACHE_READONLY*"),
    *("CCACHE_DISABLE", "CCACHE_RECACHE", "CCACHE_*LOG*", "CCACHE_DEBUG*", "DISTCC_*"),
)

_HEADER_NAMES = "header-names"
_SLOTS_OF_A_WORKER = 4  # distcc's default
_REMOTE_STORAGE = "CCACHE_REMOTE_STORAGE"  # ccache inherits it, so its token reaches no log


@dataclass(frozen=True)
class Launcher:
    """CMake knows only the script, so that a change of settings changes no command."""

    script: Path
    environment: dict[str, str]
    remote_jobs: int


def prepare(forge: Forge, work: Path) -> Launcher:
    settings = forge.settings
    programs: list[str] = []
    environment: dict[str, str] = {}
    if settings.ccache and (os.environ.get(_REMOTE_STORAGE) or shutil.which("ccache")):
        programs.append(_require("ccache", _REMOTE_STORAGE))
        environment |= _ccache_environment(forge, work)
    if settings.workers:
        distcc = _require("distcc", "ROCFORGE_WORKERS")
        environment |= {
            "DISTCC_HOSTS": f"--localslots={settings.jobs} {settings.workers}",
            "DISTCC_DIR": str(forge.store.folder(Kind.DISTCC)),
            "DISTCC_FALLBACK": "1",
            **({"CCACHE_PREFIX": distcc} if programs else {}),
        }
        programs = programs or [distcc]
    script = work / "launch"
    trees.update(script, f'#!/bin/sh\nexec {shlex.join(programs)} "$@"\n', is_program=True)
    return Launcher(script, environment, slots(settings.workers))


def list_headers(work: Path, source: Path) -> None:
    """Tells ccache which headers there are, as it cannot see that a new one hides another."""
    names = sorted(n for n in trees.walk(source) if n.endswith((".def", ".h", ".hpp", ".inc")))
    trees.update(work / _HEADER_NAMES, key_of(names))


def slots(workers: str) -> int:
    """How many jobs the workers take: HOST/N takes N."""
    limits = (re.search(r"/(\d+)", host) for host in workers.split() if not host.startswith("-"))
    return sum(int(limit[1]) if limit else _SLOTS_OF_A_WORKER for limit in limits)


def _ccache_environment(forge: Forge, work: Path) -> dict[str, str]:
    environment = {
        "CCACHE_BASEDIR": str(work),
        "CCACHE_COMPILERCHECK": "content",  # an unpacked compiler has a new time in each store
        "CCACHE_DEPEND": "1",
        "CCACHE_EXTRAFILES": str(work / _HEADER_NAMES),
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
    }
    if "CCACHE_DIR" not in os.environ:
        environment["CCACHE_DIR"] = str(forge.store.folder(Kind.CCACHE, "default"))
    return environment


def _require(program: str, setting: str) -> str:
    if not (found := shutil.which(program)):
        raise UsageError(f"{setting} is set, but {program} is not installed", f"install {program}")
    return found
