"""An out-of-tree MLIR project, and its build folder for one toolchain and one set of options."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from rocforge.bases.manifest import RocmSection
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, hip, host
from rocforge.core.errors import UsageError, suggest
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import describe, key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain import rpath
from rocforge.toolchain.layers import bindings
from rocforge.toolchain.projects import abi

LOGIC_VERSION = 2

_REPORT_ABI = Path(__file__).with_name("report-abi.cmake")
_FOR_TESTS = ("LIT_*", "FILECHECK_*", "HIP_*", "HSA_*", "ROCR_*", "AMD_*", "GPU_*", "ROCFORGE_*")
_NOT_SOURCE = re.compile(r"\.git|__pycache__|\.\w+_cache")
_MARKS_OF_OUTPUT = {"CMakeCache.txt", "pyvenv.cfg"}


class BuildFolder:
    def __init__(
        self, forge: Forge, toolchain: Toolchain, source: Path, defines: Mapping[str, str]
    ) -> None:
        self.forge = forge
        self.toolchain = toolchain
        self.source = source
        self._abi = abi.of(toolchain)
        platform = {"HIP_PLATFORM": (toolchain.manifest().rocm or RocmSection()).hip_platform}
        python_options, python_environment = bindings.for_project(toolchain)
        self._environment = cmake.ENVIRONMENT.plus(platform | python_environment)
        # Build folders and installed projects lie equally deep in the store.
        way_to_llvm = os.path.relpath(toolchain.prefix, forge.store.path(Kind.WORK, "any"))
        self._options: cmake.Options = {
            **toolchain.cmake_options(),
            **self._abi,
            **platform,
            **python_options,
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_INSTALL_RPATH": f"$ORIGIN/../lib;$ORIGIN/../{way_to_llvm}/lib",
            "CMAKE_PROJECT_TOP_LEVEL_INCLUDES": _REPORT_ABI,
            "LLVM_EXTERNAL_LIT": toolchain.tool("lit"),
            "MLIR_DIR": toolchain.prefix / "lib/cmake/mlir",
            "MLIR_INCLUDE_TESTS": True,
            **defines,
        }
        self._work_key = key_of(LOGIC_VERSION, source, self._options, host.cmake())
        self.folder = forge.store.path(Kind.WORK, self._work_key)

    def install(self, prefix: Path, home: Path) -> None:
        """`home` is where `prefix` will be moved to."""
        with self._configured(), self.forge.step(f"Build {self.source.name}") as step:
            cmake.ninja(step, self.folder, self.forge.settings.jobs, env=self._environment)
            cmake.install(step, self.folder, prefix, self._environment)
            rpath.make_relative(
                step, prefix, home, self.toolchain.prefix / "lib", self.forge.store.root
            )

    def check(self, target: str = "") -> str:
        """Builds the check target, or the one that is named, and returns what it printed."""
        with self._configured(), self.forge.step(f"Check {self.source.name}") as step:
            ninja: list[str | Path] = [host.tool("ninja"), "-C", self.folder]
            listing = step.run([*ninja, "-t", "targets", "all"], log_output=False).stdout
            targets = self._choose(target, re.findall(r"^([^/\s]+): phony$", listing, re.MULTILINE))
            jobs = self.forge.settings.jobs
            cmake.ninja(step, self.folder, jobs, env=self._environment)
            environment = self._environment.plus({"ROCM_PATH": self._rocm_path()}, _FOR_TESTS)
            command = [*ninja, f"-j{jobs}", "--quiet", *targets]
            return step.run(command, env=environment).stdout

    def _rocm_path(self) -> str:
        return str(hip.users_rocm_path(self.forge.settings) or self.toolchain.toolkit)

    def _choose(self, named: str, targets: list[str]) -> list[str]:
        checks = [name for name in targets if name.partition("-")[0] == "check"]
        if named and named not in targets:
            raise UsageError(
                f"{self.source} has no target {named}", suggest(named, checks or targets)
            )
        if not (named or checks):
            raise UsageError(f"{self.source} has no check target", "name one with --check-target")
        if whole := named or next((name for name in ("check", "check-all") if name in checks), ""):
            return [whole]
        # LLVM's CMake adds check-NAME-FOLDER for each part of check-NAME.
        return [name for name in checks if not name.startswith(tuple(f"{c}-" for c in checks))]

    @contextlib.contextmanager
    def _configured(self) -> Iterator[None]:
        """Ninja would rerun CMake after an edit, but on the old cache, where old defaults live."""
        scripts = {
            name: digest
            for name, digest in contents(self.source, self.forge.store.root).items()
            if name.endswith(("CMakeLists.txt", ".cmake"))
        }
        with self.forge.store.lock(Kind.WORK, self._work_key):
            stamp = self.forge.store.folder(Kind.WORK, self._work_key) / "rocforge-configured"
            if not (stamp.exists() and stamp.read_text() == key_of(scripts)):
                stamp.unlink(missing_ok=True)
                self._configure()
                trees.write_whole(stamp, key_of(scripts).encode())
            yield

    def _configure(self) -> None:
        report = trees.vacate(self.folder / "rocforge-abi.txt")
        with self.forge.step(f"Configure {self.source.name}") as step:
            cmake.configure(step, self.source, self.folder, self._options, self._environment)
        lines = report.read_text().splitlines() if report.exists() else []
        abi.require_same(
            dict(line.partition("=")[::2] for line in lines),
            self._abi,
            f"stop the CMake files of {self.source} from setting it, or use a recipe that matches",
        )


def contents(source: Path, store: Path) -> dict[str, object]:
    """A digest of each file, outside the build folders and environments that lie among them."""
    found: dict[str, object] = {}
    for parent, folders, files in os.walk(source):
        here = Path(parent)
        is_output = here == store or _MARKS_OF_OUTPUT.intersection(files)
        if is_output and here != source:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not _NOT_SOURCE.fullmatch(name)]
        for path in (here / name for name in files + folders if name != ".git"):
            if path.is_symlink() or path.is_file():
                # A link to a file counts as that file, which may lie outside the project.
                target = path.resolve() if path.is_file() else path
                found[str(path.relative_to(source))] = describe(target)
    return found
