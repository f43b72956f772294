"""An out-of-tree MLIR project, and its build folder for one toolchain and one set of options."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from rocforge.bases.manifest import RocmSection
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, host
from rocforge.core.process import CleanEnvironment, CommandError
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain import borrowing, rpath
from rocforge.toolchain.incremental.folder import KeptFolder
from rocforge.toolchain.layers import bindings, rocm_view
from rocforge.toolchain.projects import abi, checks, hints, hip_package, installing, trace
from rocforge.toolchain.projects.inputs import Extra, ProjectInputs
from rocforge.toolchain.projects.lookup import LOGIC_VERSION

FIXED_OPTIONS: cmake.Options = {
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_INSTALL_LIBDIR": "lib",
    "MLIR_INCLUDE_TESTS": True,
}

_REPORT_ABI = Path(__file__).with_name("report-abi.cmake")
# The user's variables that a check target keeps. Nothing that it makes is stored.
_FOR_TESTS = (
    *("LIT_*", "FILECHECK_*", "*SAN_OPTIONS", "LD_LIBRARY_PATH", "LANG", "LC_*", "ROCFORGE_*"),
    *("AMD_*", "GPU_*", "HIP_*", "HSA_*", "ROCM_*", "ROCR_*", "CUDA_VISIBLE_DEVICES"),
)


class BuildFolder:
    def __init__(
        self, forge: Forge, toolchain: Toolchain, source: Path, defines: Mapping[str, str]
    ) -> None:
        self.forge = forge
        self.toolchain = toolchain = borrowing.with_compiler(forge, toolchain)
        self.source = source
        self.defines = defines
        self._abi = abi.of(toolchain)
        platform = {"HIP_PLATFORM": (toolchain.manifest().rocm or RocmSection()).hip_platform}
        python_options, python_environment = bindings.for_project(toolchain)
        self._environment = cmake.ENVIRONMENT.plus(platform | python_environment)
        # Build folders and installed projects lie equally deep in the store.
        way_to_llvm = os.path.relpath(toolchain.prefix, forge.store.path(Kind.WORK, "any"))
        self.options: cmake.Options = {
            **toolchain.cmake_options(),
            **self._abi,
            **platform,
            **python_options,
            **FIXED_OPTIONS,
            "CMAKE_INSTALL_RPATH": f"$ORIGIN/../lib;$ORIGIN/../{way_to_llvm}/lib",
            "CMAKE_PROJECT_TOP_LEVEL_INCLUDES": _REPORT_ABI,
            "LLVM_EXTERNAL_LIT": toolchain.tool("lit"),
            "MLIR_DIR": toolchain.prefix / "lib/cmake/mlir",
            **defines,
        }
        self._work_key = key_of(LOGIC_VERSION, source, self.options, host.cmake())
        self.folder = forge.store.path(Kind.WORK, self._work_key)
        self._inputs = ProjectInputs(source, forge.store.root, self.folder)
        self._fixed = [each.prefix for each in (toolchain, toolchain.borrowed) if each]
        self._fixed += [forge.store.root / Kind.HIP, hip_package.FOLDER]
        self.kept = KeptFolder(self.folder, self._inputs, self._fixed)

    def make(self) -> None:
        with self._lock(), self._refreshed(), self._step("Build") as step:
            cmake.ninja(step, self.folder, self.forge.settings.jobs, env=self._environment)

    def install(self, prefix: Path, home: Path) -> list[Extra]:
        """Returns the build's extra inputs. `home` is where `prefix` will be moved to."""
        with self._lock():
            with self._refreshed(), self._step("Build") as step:
                cmake.ninja(step, self.folder, self.forge.settings.jobs, env=self._environment)
                cmake.install(step, self.folder, prefix, self._environment)
                installing.require_filled(self.source, self.folder, prefix)
                libraries = self.toolchain.prefix / "lib"
                rpath.make_relative(step, prefix, home, libraries, self.forge.store.root)
            return self._inputs.extras(self.kept.read, self.defines, self._fixed)

    def check(
        self,
        target: str = "",
        more_variables: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda so_far: {},
    ) -> str:
        """Builds the check target, or the one that is named, and returns what it printed."""
        with self._lock(), self._refreshed(), self._step("Check") as step:
            ninja: list[str | Path] = [host.tool("ninja"), "-C", self.folder]
            listing = step.run([*ninja, "-t", "targets", "all"], log_output=False).stdout
            names = re.findall(r"^([^/\s]+): phony$", listing, re.MULTILINE)
            targets = checks.choose(self.source, self.folder, names, target)
            jobs = self.forge.settings.jobs
            cmake.ninja(step, self.folder, jobs, env=self._environment)
            command = [*ninja, f"-j{jobs}", "--quiet", *targets]
            environment = self._for_tests()
            more = more_variables({**environment.inherited(), **environment.values})
            return step.run(command, env=environment.plus(more)).stdout

    def _for_tests(self) -> CleanEnvironment:
        ours = self._environment.values.get("PYTHONPATH")
        values = {
            "PATH": os.getenv("PATH", cmake.SEARCH_PATH),
            "PYTHONPATH": os.pathsep.join(filter(None, [ours, os.getenv("PYTHONPATH")])),
            "ROCM_PATH": str(rocm_view.rocm_path(self.forge, self.toolchain)),
        }
        return self._environment.plus(values, _FOR_TESTS)

    def _lock(self) -> contextlib.AbstractContextManager[None]:
        return self.forge.store.lock(Kind.WORK, self._work_key)

    @contextlib.contextmanager
    def _step(self, verb: str) -> Iterator[Step]:
        with hints.added(self.toolchain), self.forge.step(f"{verb} {self.source.name}") as step:
            yield step

    @contextlib.contextmanager
    def _refreshed(self) -> Iterator[None]:
        self.kept.refresh(self._work_key, self._configure)
        try:
            yield
        finally:
            self.kept.settle()

    def _configure(self) -> None:
        report = trees.vacate(self.folder / "rocforge-abi.txt")
        with self._step("Configure") as step:
            try:
                self._run_cmake(step, self.options)
            except CommandError as failure:
                if "hip_DIR" in self.defines or not hip_package.is_wanted(self.forge, failure):
                    raise
                self._run_cmake(step, {**self.options, **hip_package.options(self.forge)})
        installing.require_within_prefix(self.source, self.folder)
        lines = report.read_text().splitlines() if report.exists() else []
        abi.require_same(
            dict(line.partition("=")[::2] for line in lines),
            self._abi,
            f"stop the CMake files of {self.source} from setting it, or use a recipe that matches",
        )

    def _run_cmake(self, step: Step, options: cmake.Options) -> None:
        with self.forge.store.scratch() as scratch:
            tracing = trace.arguments(scratch / "trace")
            cmake.configure(step, self.source, self.folder, options, self._environment, tracing)
            self._inputs.keep(trace.read(scratch / "trace", self.source, self.toolchain.prefix))
