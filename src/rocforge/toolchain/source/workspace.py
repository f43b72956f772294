"""A full LLVM build folder. It is kept, so that a build resumes and a change costs little."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from rocforge.core import cmake, host
from rocforge.core.errors import BuildError
from rocforge.core.process import CleanEnvironment, CommandError
from rocforge.core.steps import Step
from rocforge.inputs.recipes import options
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain import rpath
from rocforge.toolchain.incremental.folder import Inputs, KeptFolder
from rocforge.toolchain.source import launcher, model, repair, tuning
from rocforge.toolchain.source.compiler import Compiler
from rocforge.toolchain.source.lessons import Lessons

FIXED_OPTIONS: cmake.Options = {
    "DEFAULT_ROCM_PATH": "/opt/rocm",  # rather than the ROCM_PATH of whoever builds
    "LLVM_ENABLE_IDE": True,  # leaves out thousands of install targets
    # These would bring precompiled headers along. c_api.py takes them from the archives.
    "MLIR_INSTALL_AGGREGATE_OBJECTS": False,
}

_HOOKS = Path(__file__).with_name("hooks.cmake")
_IN_EVERY_PREFIX = ("bin", "lib/cmake/llvm/LLVMConfig.cmake")
# Each repair costs a configure, so Ninja goes on for a while to collect more.
_FAILURES_TO_COLLECT = 12
_LINK_BYTES = {"Release": 3_000_000_000, "MinSizeRel": 3_000_000_000}
_DEBUG_LINK_BYTES = 10_000_000_000


class Workspace:
    def __init__(self, forge: Forge, root: Path, compiler: Compiler) -> None:
        self.root = root
        self.source = root / "src"
        self.build = root / "build"
        self.tuning = self.build / "tuning"
        self.plan = tuning.Plan()
        self._forge = forge
        self._compiler = compiler
        fixed = [forge.store.root / Kind.BASES]
        self._kept = KeptFolder(self.build, Inputs(self.source), fixed)
        self._lessons = Lessons(forge.store, self.source)
        self._launcher = launcher.prepare(forge, root)

    def check_out(self, tree: Path) -> None:
        with self._forge.step("Bring the build folder's source up to date"):
            self.source.mkdir(exist_ok=True)
            trees.sync(tree, self.source)
            launcher.list_headers(self.root, self.source)

    def configure(self, wanted: cmake.Options, in_batches: bool = True) -> None:
        trees.update(self.tuning / _HOOKS.name, _HOOKS.read_text())
        record = self.tuning / "plan.json"
        has_plan = record.exists()
        if has_plan:
            self.plan = msgspec.json.decode(record.read_bytes(), type=tuning.Plan)
            tuning.follow_edits(self.plan)
        self._write_plan()

        all_options = {**self._own_options(wanted), **wanted}

        def run_cmake() -> None:
            with self._forge.step("Configure LLVM") as step:
                model.request(self.build)
                llvm = self.source / "llvm"
                cmake.configure(step, llvm, self.build, all_options, env=self.environment())

        self._kept.refresh(key_of(host.cmake(), all_options), run_cmake)
        if not has_plan:
            with self._forge.step("Plan batches and precompiled headers"):
                self.plan = tuning.make(model.read(self.build), in_batches)
                self._lessons.apply_to(self.plan)
            self._write_plan()

    def make(self, targets: Sequence[str] = ()) -> None:
        jobs = self._forge.settings.jobs + self._launcher.remote_jobs
        with self._forge.step("Build LLVM") as step:
            while failure := self._ninja(step, jobs, targets):
                if failure.cause or not self._loosen(step, failure):
                    raise failure
            self._kept.settle()

    def install(self, prefix: Path) -> None:
        with self._forge.step("Install LLVM") as step:
            cmake.install(step, self.build, prefix, self.environment())
            rpath.pin_libraries(prefix)
        if missing := [name for name in _IN_EVERY_PREFIX if not (prefix / name).exists()]:
            raise BuildError(
                f"the build has installed no {missing[0]}, so nothing was stored",
                "take out the option or the patch that moves it or leaves it out",
            )

    def environment(self) -> CleanEnvironment:
        values = {
            "PATH": self._compiler.search_path,
            "CMAKE_BUILD_PARALLEL_LEVEL": str(self._forge.settings.jobs),  # the runtimes' own Ninja
        }
        return cmake.CLANG_ENVIRONMENT.plus(values | self._launcher.environment, launcher.SETTINGS)

    def _ninja(self, step: Step, jobs: int, targets: Sequence[str]) -> CommandError | None:
        arguments = [f"-k{_FAILURES_TO_COLLECT}", *targets]
        try:
            cmake.ninja(step, self.build, jobs, *arguments, env=self.environment())
        except CommandError as failure:
            return failure
        return None

    def _loosen(self, step: Step, failure: CommandError) -> bool:
        output = failure.result.stdout
        has_changed = repair.loosen(
            step, self.plan, self._lessons, self.tuning, self._compiler.cxx, output
        )
        self._write_plan()
        return has_changed

    def _write_plan(self) -> None:
        # A worker has no access to a precompiled header.
        with_headers = not self._forge.settings.workers
        tuning.write(self.plan, self.tuning, self.source, with_headers)
        if self.plan.libraries:
            trees.write_whole(self.tuning / "plan.json", msgspec.json.encode(self.plan))

    def _own_options(self, wanted: cmake.Options) -> cmake.Options:
        link_bytes = _LINK_BYTES.get(str(wanted.get("CMAKE_BUILD_TYPE")), _DEBUG_LINK_BYTES)
        return {
            **options.unwanted_tools(self.source),
            **({"LLVM_USE_LINKER": "lld"} if self._compiler.has_lld else {}),
            "CMAKE_C_COMPILER": self._compiler.c,
            "CMAKE_CXX_COMPILER": self._compiler.cxx,
            "CMAKE_C_COMPILER_LAUNCHER": self._launcher.script,
            "CMAKE_CXX_COMPILER_LAUNCHER": self._launcher.script,
            "CMAKE_PROJECT_LLVM_INCLUDE": self.tuning / "hooks.cmake",
            **FIXED_OPTIONS,
            "LLVM_PARALLEL_LINK_JOBS": str(max(1, host.memory() // link_bytes)),
        }
