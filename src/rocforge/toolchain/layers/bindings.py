"""The layer that adds MLIR's Python bindings to a prefix, however that prefix was built."""

import dataclasses
import os
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.bases.manifest import PythonSection
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, host
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources.release import FindFile
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain import rpath
from rocforge.toolchain.incremental.folder import Inputs, KeptFolder
from rocforge.toolchain.layers import c_api, nanobind

# In a prefix. `mlir` is a namespace package, so a dialect's prefix can add to it from there too.
PACKAGES = "python_packages/mlir_core"
_NANOBIND = "python_packages/nanobind"

_PROJECT = Path(__file__).with_name("bindings-project")
_LOGIC_VERSION = 2
_CONFIG = f"""\
set(MLIR_ENABLE_BINDINGS_PYTHON 1)
set(nanobind_DIR "${{MLIR_INSTALL_PREFIX}}/{_NANOBIND}/nanobind/cmake")
if(NOT TARGET MLIRPythonSources)
  include("${{MLIR_CMAKE_DIR}}/MLIRPythonTargets.cmake")
endif()
"""


def abi() -> str:
    """Of the running Python, such as cpython-311-x86_64-linux-gnu."""
    return str(sysconfig.get_config_var("SOABI"))


@dataclass(frozen=True)
class PythonLayer:
    """The source says which nanobind it is built with, and is not needed for the key."""

    @classmethod
    def resolve(cls, recipe: Recipe) -> "PythonLayer | None":
        if not recipe.spec.python:
            return None
        if cmake.is_true(recipe.spec.cmake.get("MLIR_ENABLE_BINDINGS_PYTHON", "")):
            raise UsageError(
                f"{recipe.path}: the bindings would be built twice",
                "remove MLIR_ENABLE_BINDINGS_PYTHON: `python: true` is enough",
            )
        return cls()

    def inputs(self) -> dict[str, object]:
        pins = {pin.version: pin.sha256 for pin in nanobind.PINS.values()}
        return {"logic": _LOGIC_VERSION, "abi": abi(), "nanobind": pins}

    def prepare(self, forge: Forge, find: FindFile) -> None:
        """All that can be missing, so that it is missed before LLVM is built."""
        _require_headers()
        nanobind.fetch(forge, nanobind.asked_by(find))

    def add_to(self, forge: Forge, toolchain: Toolchain, tree: Path, settings: object) -> None:
        """`settings` names the compiler and the ABI. Toolchains that share it share a build."""
        pin = nanobind.with_hash(forge, nanobind.asked_by(tree.joinpath))
        prefix, pinned = toolchain.prefix, nanobind.unpack(forge, pin)
        section = PythonSection(abi(), pin.version, pin.sha256)
        inputs = {"logic": _LOGIC_VERSION, **msgspec.structs.asdict(section)}
        key = key_of(inputs, settings, forge.store.root, host.cmake())
        with forge.store.lock(Kind.WORK, key):
            work = forge.store.folder(Kind.WORK, key)
            _mirror(forge, tree / "mlir", work / "mlir")
            _mirror(forge, prefix, work / "prefix")
            options = _options(
                dataclasses.replace(toolchain, prefix=work / "prefix"), work / "mlir", pinned
            )

            def configure() -> None:
                with forge.step("Configure the Python bindings") as step:
                    cmake.configure(step, _PROJECT, work / "build", options)

            kept = KeptFolder(work / "build", Inputs(work / "mlir", work / "prefix"), [pinned])
            kept.refresh(key_of(options), configure)
            with forge.step("Build the Python bindings") as step:
                cmake.ninja(step, work / "build", forge.settings.jobs, env=cmake.CLANG_ENVIRONMENT)
                kept.settle()
                cmake.install(step, work / "build", prefix)
                packages = prefix / PACKAGES
                rpath.make_relative(step, packages, packages, prefix / "lib", forge.store.root)
        trees.clone(pinned, prefix / _NANOBIND)
        c_api.extend_config(toolchain, _CONFIG)
        toolchain.record(python=section)


def for_project(toolchain: Toolchain) -> tuple[cmake.Options, dict[str, str]]:
    """The options and environment with which a project gets this Python, nanobind and `mlir`."""
    if not toolchain.manifest().python:
        return {}, {}
    ours = [str(toolchain.prefix / folder) for folder in (_NANOBIND, PACKAGES)]
    return _python_options(toolchain.prefix / _NANOBIND), {"PYTHONPATH": os.pathsep.join(ours)}


def _python_options(pinned: Path) -> cmake.Options:
    return {
        "Python_EXECUTABLE": sys.executable,
        "Python3_EXECUTABLE": sys.executable,
        "nanobind_DIR": pinned / "nanobind/cmake",
    }


def _options(toolchain: Toolchain, mlir: Path, pinned: Path) -> cmake.Options:
    return {
        **toolchain.cmake_options(),
        **_python_options(pinned),
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": "-O1 -DNDEBUG",  # the work is done in libMLIR
        "LLVM_ENABLE_WARNINGS": False,
        "MLIR_DIR": toolchain.prefix / "lib/cmake/mlir",
        "MLIR_SOURCE_DIR": mlir,
        # Before 3.11, nanobind's stub generator needs typing_extensions.
        "MLIR_PYTHON_STUBGEN_ENABLED": sys.version_info >= (3, 11),
    }


def _require_headers() -> None:
    header = Path(sysconfig.get_path("include"), "Python.h")
    if not header.is_file():
        raise UsageError(
            f"the Python bindings need Python's headers, but there is no {header}",
            f"install python{sysconfig.get_python_version()}-dev, "
            "or run rocforge with a Python that has them",
        )


def _mirror(forge: Forge, source: Path, target: Path) -> None:
    """A copy at a fixed path, in which only what has changed is new to Ninja."""
    if target.exists():
        trees.sync(source, target)
        return
    with forge.store.scratch() as scratch:
        trees.clone(source, scratch / "copy")
        (scratch / "copy").rename(target)
