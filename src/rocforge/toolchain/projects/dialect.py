"""Builds the TDM dialect, or any out-of-tree MLIR project, against a toolchain."""

import contextlib
import functools
import json
import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs.recipes import options as llvm_options
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.store.store import Store
from rocforge.toolchain import lit
from rocforge.toolchain.links import TDM
from rocforge.toolchain.projects import abi, lookup
from rocforge.toolchain.projects.build_folder import BuildFolder
from rocforge.toolchain.projects.lookup import Request

if TYPE_CHECKING:
    from rocforge.store.cache.client import Cache

_RECORD = "share/rocforge/built-with.json"
_RECORD_FORMAT = 1
_FIRST_RELEASE_WITH_TDM = 22


def require_tdm(recipe: Recipe) -> None:
    """A recipe that names no version passes, until its toolchain has told it one."""
    if recipe.spec.llvm and int(recipe.spec.major) < _FIRST_RELEASE_WITH_TDM:
        raise UsageError(
            f"the TDM dialect and the smoke kernels do not apply to {recipe.name}: they need the "
            f"gfx1250 tensor ops of LLVM {_FIRST_RELEASE_WITH_TDM}, and it is {recipe.spec.llvm}",
            "build-llvm, check-llvm and build-dialect --path do work with it",
        )


def project_at(path: str) -> Path:
    """The project that a user names, or the TDM dialect if the path is empty."""
    project = Path(path).expanduser().resolve() if path else TDM
    if not (project / "CMakeLists.txt").is_file():
        raise UsageError(f"{project} has no CMakeLists.txt", "name the root of an MLIR project")
    return project


def parse_defines(options: Iterable[str]) -> dict[str, str]:
    """CMake options, each written as NAME=VALUE or NAME:TYPE=VALUE."""
    defines = {}
    for option in options:
        name, equals, value = option.partition("=")
        if not (name and equals):
            raise UsageError(f"--define is {option!r}", "write it as NAME=VALUE")
        defines[name.partition(":")[0]] = value
    return defines


def check_request(recipe: Recipe, project: Path, defines: Mapping[str, str]) -> None:
    """Refuses what cannot work, before anything is built."""
    if project == TDM:
        require_tdm(recipe)
    way_out = "leave it out: the project inherits the toolchain's setting"
    if not (recipe.spec.base and recipe.spec.base.is_prefix):  # which speaks for itself, later
        abi.require_same(defines, llvm_options.of(recipe.spec), way_out)
    llvm_options.require_usual_layout(defines, "--define", llvm_options.PROJECT_LAYOUT)
    if defines.get("HIP_PLATFORM", "amd") != "amd":
        raise UsageError(f"HIP_PLATFORM={defines['HIP_PLATFORM']} is not the toolchain's", way_out)


def build(
    forge: Forge,
    toolchain: Toolchain,
    project: Path = TDM,
    defines: Mapping[str, str] | None = None,
) -> Path:
    """Returns the install prefix. The build folder is kept, so that an edit is cheap."""
    store, defines = forge.store, defines or {}
    # Not made for a project that is stored, as it may have to fetch a compiler.
    folder = functools.cache(lambda: BuildFolder(forge, toolchain, project, defines))
    expected = entry(store, toolchain, project, defines, forge.cache)
    with contextlib.ExitStack() as cleanup:

        def make(prefix: Path) -> None:
            actual = _install(folder(), prefix, home=store.path(*expected))
            if actual != expected:
                aside = cleanup.enter_context(store.scratch()) / "prefix"
                raise _OtherEntry(actual, prefix.rename(aside))

        try:
            prefix = store.ensure(*expected, make)
        except _OtherEntry as other:
            made = other.prefix
            prefix = store.ensure(*other.entry, lambda empty: trees.clone(made, empty))
    lookup.remember(store, prefix)
    if not (prefix / "bin").exists() and (work := folder()).folder.exists():
        if not work.kept.is_current() and os.access(work.folder, os.W_OK):
            work.make()
        forge.reporter.note(f"The project installs no programs; its build folder is {work.folder}")
    return prefix


class _OtherEntry(Exception):
    """The build has read other inputs than expected, and so has another key."""

    def __init__(self, entry: Entry, prefix: Path) -> None:
        self.entry = entry
        self.prefix = prefix


def _install(work: BuildFolder, prefix: Path, home: Path) -> Entry:
    """Fills the prefix, and says which entry it is. Builds again if an input changes meanwhile."""

    def attempt() -> tuple[Entry, set[str]]:
        for leftover in list(prefix.iterdir()):
            trees.discard(leftover)
        extras = work.install(prefix, home)
        request = Request(work.forge.store, work.toolchain, work.source, work.defines)
        request.note_in(prefix, extras)
        return request.entry(extras), work.kept.disturbed()

    built, disturbed = attempt()
    if disturbed:
        work.forge.reporter.note(f"{min(disturbed)} has changed during the build; building again")
        first, rewritten = built, disturbed
        built, disturbed = attempt()
        # What is written anew by each build, and always the same, is the build's own doing.
        if disturbed and (built != first or not disturbed <= rewritten):
            if unsteady := disturbed & work.kept.read:
                raise BuildError(
                    f"{min(unsteady)} keeps changing during the build, so nothing was stored",
                    "try again; if the build writes it, have it written to the build folder",
                )
            # Such as a log. Nothing is known to read it, but no later run may count on that.
            built = Entry(Kind.DIALECTS, key_of(uuid.uuid4().hex))
    record = {"schema": _RECORD_FORMAT, "toolchain": work.toolchain.key}
    trees.vacate(prefix / _RECORD).write_text(json.dumps(record) + "\n")
    trees.seal(prefix)
    return built


def entry(
    store: Store,
    toolchain: Toolchain,
    project: Path = TDM,
    defines: Mapping[str, str] | None = None,
    cache: "Cache | None" = None,
) -> Entry:
    """Where the built project is kept. The toolchain need not be there yet."""
    return Request(store, toolchain, project, defines or {}).find(cache)


def is_built_with(prefix: Path, toolchain: Toolchain) -> bool:
    record = prefix / _RECORD
    return record.exists() and json.loads(record.read_text())["toolchain"] == toolchain.key


def run_tests(forge: Forge, toolchain: Toolchain, prefix: Path) -> lit.Results:
    with (
        forge.step("Run the dialect's tests") as step,
        lit.stage(toolchain, TDM / "test", extra_tools=prefix / "bin") as stage,
    ):
        return stage.run(step, forge.settings.jobs)
