"""The best plain build of LLVM, configured beside the source build that is compared with it."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rocforge.core import cmake
from rocforge.core.steps import Step
from rocforge.devtools.bench.compilations import Build
from rocforge.inputs import recipes
from rocforge.inputs.recipes import options
from rocforge.store.forge import Forge
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.source.builder import SourceBuild
from rocforge.toolchain.source.workspace import Workspace

RECIPE = "llvm-23-static"


@dataclass(frozen=True)
class Rivals:
    work: Workspace  # the source build's kept folder
    tuned: Build
    plain: Build


@contextlib.contextmanager
def configured(forge: Forge) -> Iterator[Rivals]:
    """Only the tuned build has generated its headers. The plain one borrows them."""
    forge = Forge(dataclasses.replace(forge.settings, ccache=False, workers=""), forge.reporter)
    binaries = resolve(forge, recipes.load_bundled(RECIPE)).binaries
    start = binaries.start
    assert isinstance(start, SourceBuild)
    tree = binaries.stack.apply(forge).tree
    with start.configured(forge, tree) as work, forge.store.scratch() as folder:
        work.make(["build.ninja"])
        with forge.step("Configure a plain build") as step:
            _configure(forge, step, start, work.source, folder)
            plain = Build.read(step, folder, cmake.ENVIRONMENT)
            tuned = Build.read(step, work.build, work.environment())
        work.make(list(tuned.generators))
        yield Rivals(work, tuned, plain)


def _configure(forge: Forge, step: Step, build: SourceBuild, source: Path, folder: Path) -> None:
    """The same compiler, linker and options, with CMake's Release and LLVM's own headers."""
    compiler = build.compiler.materialise(forge)
    same = {n: v for n, v in options.of(build.spec).items() if not n.endswith("_FLAGS_RELEASE")}
    tools: cmake.Options = {
        "CMAKE_C_COMPILER": compiler.c,
        "CMAKE_CXX_COMPILER": compiler.cxx,
        "LLVM_USE_LINKER": "lld",
    }
    path = cmake.ENVIRONMENT.plus({"PATH": compiler.search_path})
    wanted = {**options.unwanted_tools(source), **same, **tools}
    cmake.configure(step, source / "llvm", folder, wanted, path)
