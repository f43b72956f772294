"""Builds the TDM dialect, or any out-of-tree MLIR project, against a toolchain."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes import options as llvm_options
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.store.store import Store
from rocforge.toolchain import lit
from rocforge.toolchain.links import TDM
from rocforge.toolchain.projects import abi
from rocforge.toolchain.projects.build_folder import LOGIC_VERSION, BuildFolder, contents

_RECORD = "share/rocforge/built-with.json"
_RECORD_FORMAT = 1
_FIRST_RELEASE_WITH_TDM = 22


def require_tdm(recipe: Recipe) -> None:
    if int(recipe.spec.major) < _FIRST_RELEASE_WITH_TDM:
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
    abi.require_same(defines, llvm_options.of(recipe.spec), way_out)
    if defines.get("HIP_PLATFORM", "amd") != "amd":
        raise UsageError(f"HIP_PLATFORM={defines['HIP_PLATFORM']} is not the toolchain's", way_out)


def build(
    forge: Forge,
    toolchain: Toolchain,
    project: Path = TDM,
    defines: Mapping[str, str] | None = None,
) -> Path:
    """Returns the install prefix. The build folder is kept, so that an edit is cheap."""
    work = BuildFolder(forge, toolchain, project, defines or {})
    built = entry(forge.store, toolchain, project, defines)

    def make(prefix: Path) -> None:
        work.install(prefix, home=forge.store.path(*built))
        record = {"schema": _RECORD_FORMAT, "toolchain": toolchain.key}
        trees.vacate(prefix / _RECORD).write_text(json.dumps(record) + "\n")
        trees.seal(prefix)

    prefix = forge.store.ensure(*built, make)
    if not (prefix / "bin").exists() and work.folder.exists():
        forge.reporter.note(f"The project installs no programs; its build folder is {work.folder}")
    return prefix


def entry(
    store: Store,
    toolchain: Toolchain,
    project: Path = TDM,
    defines: Mapping[str, str] | None = None,
) -> Entry:
    """Where the built project is kept. The toolchain need not be there yet."""
    # Relative, so that the result works in any store that has the toolchain.
    way_to_llvm = os.path.relpath(toolchain.prefix, store.path(Kind.DIALECTS, "any"))
    files = contents(project, store.root)
    key = key_of(LOGIC_VERSION, files, toolchain.key, way_to_llvm, defines or {})
    return Entry(Kind.DIALECTS, key)


def is_built_with(prefix: Path, toolchain: Toolchain) -> bool:
    record = prefix / _RECORD
    return record.exists() and json.loads(record.read_text())["toolchain"] == toolchain.key


def run_tests(forge: Forge, toolchain: Toolchain, prefix: Path) -> lit.Results:
    with (
        forge.step("Run the dialect's tests") as step,
        lit.stage(toolchain, TDM / "test", extra_tools=prefix / "bin") as stage,
    ):
        return stage.run(step, forge.settings.jobs)
