"""The three kinds of container: one that builds, one that runs kernels, and a shell."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from rocforge.containers import cache_access, context, network, runtime
from rocforge.containers.container import Job
from rocforge.containers.mounts import Mounts
from rocforge.core import host
from rocforge.core.errors import UnavailableError
from rocforge.core.settings import Settings
from rocforge.inputs.patches import listing
from rocforge.inputs.project import Default, Project
from rocforge.inputs.recipes import Recipe, load
from rocforge.inputs.sources import mirror
from rocforge.store.cache.signatures import SIGNING_VARIABLE
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind

_BUILD_SECONDS = 24 * 3600  # a build from source takes hours
# These describe the host's own files, or the container, or go only where they are needed.
_NOT_PASSED = {"ROCFORGE_BASE_IMAGE", "ROCFORGE_TOOLKIT", "ROCFORGE_VENV", SIGNING_VARIABLE}


def building(forge: Forge, image: str, argv: Sequence[str], recipe: Recipe) -> Job:
    """Has the host's network, and can write to the store."""
    job = _with_own_code(_online(forge, image, argv, recipe))
    job.mounts.enter(Path.cwd())
    return dataclasses.replace(job, seconds=_BUILD_SECONDS)


def kernels(forge: Forge, image: str, argv: Sequence[str], recipe: Recipe) -> Job:
    """Has no network and no secrets, and can write only its logs."""
    mounts = Mounts()
    mounts.enter(Path.cwd())
    mounts.read(forge.store.folder(), *_files_of(recipe))
    mounts.read(*filter(None, [forge.settings.toolchain]))
    mounts.write(forge.store.folder(Kind.LOGS))
    settings = {"ROCFORGE_HOME": str(forge.settings.home), "ROCFORGE_OFFLINE": "1"}
    return _with_own_code(Job(image, argv, settings, mounts))


def shell(forge: Forge, image: str, argv: Sequence[str], recipe: Recipe) -> Job:
    """As for a build, but with our input, a writable working directory, and no time limit."""
    job = _online(forge, image, argv, recipe)
    job.mounts.enter(Path.cwd(), writable=True)
    terminal = {name: os.environ[name] for name in ["TERM"] if name in os.environ}
    # The caller's ids get a name, which prompts, git and ssh want.
    home, uid, gid = job.mounts.variables()["HOME"], os.getuid(), os.getgid()
    names = {
        "passwd": f"root:x:0:0::{home}:/bin/bash\ndev:x:{uid}:{gid}::{home}:/bin/bash\n",
        "group": f"root:x:0:\ndev:x:{gid}:\n",
    }
    return dataclasses.replace(
        job,
        environment={**job.environment, **terminal},
        files={**job.files, **names},
        seconds=None,
        interactive=True,
    )


def _online(forge: Forge, image: str, argv: Sequence[str], recipe: Recipe) -> Job:
    settings = _settings(forge.settings)
    if not runtime.has_packages(forge, recipe):  # asking apt can take a second
        with contextlib.suppress(UnavailableError):
            settings |= mirror.find(forge.settings).variables()
    mounts = Mounts()
    mounts.read(*_files_of(recipe))
    mounts.write(forge.store.folder())
    for name, value in settings.items():
        if name == "ROCFORGE_CACHE" and (folder := _local_folder(value)):
            with contextlib.suppress(OSError):  # the command reports a cache that it cannot use
                folder.mkdir(parents=True, exist_ok=True)
            mounts.write(folder)
        elif name != "ROCFORGE_HOME" and value.startswith(("/", "file:")):
            mounts.read(*filter(None, [_local_folder(value)]))
    files, variables = network.settings()
    environment = settings | variables | network.proxies() | cache_access.variables(forge, mounts)
    return Job(
        image, argv, environment, mounts, files, network=True, memory=host.memory() * 9 // 10
    )


def _with_own_code(job: Job) -> Job:
    """Mounted, so that an edit needs no new image. A link keeps its neighbours off the path."""
    own = context.own_files()
    job.mounts.read(*own.values())
    python = {"PYTHONPATH": str(network.FOLDER), "PYTHONSAFEPATH": "1", "PYTHONUNBUFFERED": "1"}
    return dataclasses.replace(
        job,
        environment={**job.environment, **python},
        files={**job.files, "rocforge": own["rocforge"]},
    )


def _settings(settings: Settings) -> dict[str, str]:
    """As variables, whether they came from variables or from Invoke's configuration."""
    variables = {name: text for name, text in os.environ.items() if name.startswith("ROCFORGE_")}
    for name, value in vars(settings).items():
        if name not in ("jobs", "locked", "rocm_path") and value not in (None, ""):
            variable = "HIP_PLATFORM" if name == "hip_platform" else f"ROCFORGE_{name.upper()}"
            variables[variable] = str(int(value) if isinstance(value, bool) else value)
    return {name: text for name, text in variables.items() if name not in _NOT_PASSED}


def _local_folder(setting: str) -> Path | None:
    if setting.startswith("file:"):
        return Path("/", unquote(setting.removeprefix("file:")).lstrip("/"))
    return None if "://" in setting else Path(setting).expanduser()


def _files_of(recipe: Recipe) -> Iterator[Path]:
    """Those that may lie outside the working directory."""
    yield from [*recipe.files, recipe.lock_path]
    projects = {recipe.project, Project.here()}
    if default := Default.around(Path.cwd()):
        projects.add(default.project)
        yield default.named_in
    for project in projects:
        for name in ("recipes", "patches", "kernels"):
            yield from project.search_path(name)
    yield from listing.places(recipe)
    named = [s.path or s.git for s in recipe.spec.source]
    yield from (Path(name) for name in named if name.startswith("/"))
    if recipe.spec.base and recipe.spec.base.path:
        yield Path(recipe.spec.base.path)
    if recipe.spec.base and (below := recipe.spec.base.recipe) not in ("", str(recipe.path)):
        yield from _files_of(load(below, from_source=True, project=recipe.project))
