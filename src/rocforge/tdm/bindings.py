"""Finds MLIR's bindings and the dialect's: on `sys.path`, or else in the store."""

import dataclasses
import functools
import importlib
import sys
from pathlib import Path
from typing import Any

import msgspec

from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import UsageError
from rocforge.core.settings import Settings
from rocforge.inputs import recipes
from rocforge.inputs.project import Default
from rocforge.store.forge import Forge
from rocforge.toolchain import current
from rocforge.toolchain.layers.bindings import PACKAGES, abi
from rocforge.toolchain.projects import dialect

RECIPE = "llvm-22-python"  # outside a project that has a default

_DIALECTS = ("affine", "amdgpu", "arith", "func", "gpu", "math", "memref", "rocdl", "scf", "vector")
MODULES = {
    "ir": "mlir.ir",
    "ops": "mlir.dialects.tdm",
    "passmanager": "mlir.passmanager",
    **{name: f"mlir.dialects.{name}" for name in _DIALECTS},
}


class _Modules:
    """Has each of MODULES as an attribute, imported when it is first asked for."""

    def __getattr__(self, name: str) -> Any:
        if name not in MODULES:
            raise AttributeError(name)
        toolchain()
        return importlib.import_module(MODULES[name])


mlir = _Modules()


@functools.cache
def toolchain() -> Toolchain:
    """Loads the bindings, and returns the toolchain that they belong to."""
    core, own = _prefix_on_path("mlir/ir.py"), _prefix_on_path("mlir/dialects/tdm.py")
    rebuild = "run `rocforge build-dialect` with this Python, and the --recipe that `env` was given"
    if not core:
        core, own, rebuild = _in_store()
    if not (core and own):
        raise _refusal("the TDM dialect's Python bindings are not built", rebuild)
    found, core = Toolchain(core), core.resolve()
    if not dialect.is_built_with(own, found):
        raise _refusal("the TDM dialect was built against another toolchain", rebuild)
    python = found.manifest().python
    if (built_for := python.abi if python else "no Python") != abi():
        raise _refusal(f"the bindings were built for {built_for}, but this is {abi()}", rebuild)

    # The entries themselves, as a rebuild may move the links between two imports.
    sys.path[:0] = [str(core / PACKAGES), str(own / PACKAGES)]
    folder = next(iter(importlib.import_module("mlir").__path__))
    if not Path(folder).resolve().is_relative_to(core) or _is_loaded_from_elsewhere(core):
        raise _refusal(
            "another package named mlir hides the toolchain's",
            "uninstall it, or take it off PYTHONPATH",
        )
    importlib.import_module(MODULES["ops"])
    return found


def _in_store() -> tuple[Path | None, Path | None, str]:
    """The toolchain and the dialect of the recipe as it is now, and how to build them."""
    recipe = recipes.load("" if Default.around(Path.cwd()) else RECIPE)
    rebuild = f"run `{recipe.command('build-dialect')}` with this Python"
    if not recipe.spec.python:  # another recipe may have built the same toolchain with bindings
        rebuild = f"add `python: true` to {recipe.path}, and {rebuild}"
        recipe = dataclasses.replace(recipe, spec=msgspec.structs.replace(recipe.spec, python=True))
    forge = Forge(Settings.load())
    if not (core := current.toolchain(forge, recipe)):
        return None, None, rebuild
    return core.prefix, current.tdm(forge, recipe, core), rebuild


def _prefix_on_path(file: str) -> Path | None:
    """Of the first folder that has this file, among those that rocforge made."""
    for folder in map(Path, sys.path):
        prefix = folder.resolve().parent.parent
        is_ours = (prefix / "manifest.json").exists() or (prefix / "share/rocforge").exists()
        if folder.match(PACKAGES) and is_ours and (folder / file).exists():
            return prefix
    return None


def _is_loaded_from_elsewhere(prefix: Path) -> bool:
    file = getattr(sys.modules.get("mlir._mlir_libs"), "__file__", None)
    return bool(file and not Path(file).resolve().is_relative_to(prefix))


def _refusal(problem: str, way_out: str) -> UsageError:
    """A script shows only a traceback, so the way out is in the message too."""
    return UsageError(f"{problem}: {way_out}", way_out)
