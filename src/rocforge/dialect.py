"""Builds the TDM dialect, or any out-of-tree MLIR project, against a toolchain."""

import os
from collections.abc import Mapping
from pathlib import Path

from rocforge import bundled, host
from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.store import trees
from rocforge.store.keys import key_of, tree_digest
from rocforge.toolchain import Toolchain, cmake, lit
from rocforge.toolchain.source import options as llvm_options

TDM = bundled.ROOT / "dialect"

_LOGIC_VERSION = 1
_FIRST_RELEASE_WITH_TDM = 22
_ABI_SWITCHES = ("LLVM_ENABLE_ASSERTIONS", "LLVM_ENABLE_RTTI")


def require_tdm(recipe: Recipe) -> None:
    if int(recipe.spec.major) < _FIRST_RELEASE_WITH_TDM:
        raise UsageError(
            f"the TDM dialect and the smoke kernels do not apply to {recipe.name}: they need the "
            f"gfx1250 tensor ops of LLVM {_FIRST_RELEASE_WITH_TDM}, and it is {recipe.spec.llvm}",
            "build-llvm, check-llvm and build-dialect --path do work with it",
        )


def check_request(recipe: Recipe, project: Path, defines: Mapping[str, str]) -> None:
    """Refuses what cannot work, before anything is built."""
    if not (project / "CMakeLists.txt").is_file():
        raise UsageError(f"{project} has no CMakeLists.txt", "name the root of an MLIR project")
    if project == TDM:
        require_tdm(recipe)
    built_with = llvm_options.of(recipe.spec)
    for name in _ABI_SWITCHES:
        if name in defines and cmake.is_true(defines[name]) != cmake.is_true(built_with[name]):
            raise UsageError(
                f"{name}={defines[name]} differs from the toolchain, and the two cannot be mixed",
                "leave it out: the project inherits the toolchain's setting",
            )


def build(
    forge: Forge,
    toolchain: Toolchain,
    project: Path = TDM,
    defines: Mapping[str, str] | None = None,
) -> Path:
    """Returns the install prefix. The build folder is kept, so that an edit is cheap."""
    environment = {"HIP_PLATFORM": toolchain.manifest()["rocm"]["hip_platform"]}
    # Relative, so that the result works in any store that has the toolchain.
    way_to_llvm = os.path.relpath(toolchain.prefix, forge.store.path("dialects", "any"))
    options: cmake.Options = {
        **toolchain.cmake_options(),
        **environment,
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_RPATH": f"$ORIGIN/../lib;$ORIGIN/../{way_to_llvm}/lib",
        "MLIR_DIR": toolchain.prefix / "lib/cmake/mlir",
        "LLVM_EXTERNAL_LIT": toolchain.tool("lit"),
        **(defines or {}),
    }
    work_key = key_of(_LOGIC_VERSION, project, options, host.cmake())

    def make(prefix: Path) -> None:
        with forge.store.lock("work", work_key):
            folder = forge.store.folder("work", work_key)
            if not (folder / "build.ninja").exists():
                with forge.step(f"Configure {project.name}") as step:
                    cmake.configure(step, project, folder, options, environment)
            with forge.step(f"Build {project.name}") as step:
                cmake.ninja(step, folder, forge.settings.jobs)
                step.run([host.cmake(), "--install", folder, "--prefix", prefix])
        if not (prefix / "bin").exists():
            forge.reporter.note(f"The project installs no programs; its build folder is {folder}")
        trees.seal(prefix)

    key = key_of(_LOGIC_VERSION, tree_digest(project), toolchain.key, way_to_llvm, defines or {})
    return forge.store.ensure("dialects", key, make)


def run_tests(forge: Forge, toolchain: Toolchain, prefix: Path) -> lit.Results:
    with (
        forge.step("Run the dialect's tests") as step,
        lit.stage(toolchain, TDM / "test", extra_tools=prefix / "bin") as stage,
    ):
        return stage.run(step, forge.settings.jobs)
