"""The thin layer that depends on the host's ROCm: MLIR's ROCm runner, and the toolkit folder."""

import functools
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.bases.debian import base, packages
from rocforge.bases.manifest import RocmSection, UsersHip
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, hip
from rocforge.core.errors import UsageError
from rocforge.core.hip import Hip
from rocforge.core.settings import Settings
from rocforge.core.steps import Step
from rocforge.inputs import recipes
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest, key_of, tree_digest
from rocforge.store.kinds import Kind

_LOGIC_VERSION = 1
_OWN_OCKL = Path(__file__).with_name("ockl.ll")
_RUNNER_SOURCE = "mlir/lib/ExecutionEngine/RocmRuntimeWrappers.cpp"
_RUNNER = "libmlir_rocm_runtime.so"


def platform(settings: Settings, recipe: Recipe) -> str:
    """The value of HIP_PLATFORM, which must be amd."""
    name = settings.hip_platform or recipe.spec.rocm.platform
    if name != "amd":
        origin = "HIP_PLATFORM" if settings.hip_platform else f"rocm.platform in {recipe.path}"
        raise UsageError(f"{origin} is {name!r}, but MLIR runs on AMD's HIP only", "set it to amd")
    return name


@dataclass(frozen=True)
class RocmLayer:
    """The inputs of the layer, as found on this host."""

    platform: str
    chip: str
    runner: bool
    users_hip: Hip | None
    debians_hip: list[Package]  # to build against where the user has none
    device_libraries: list[Path]

    @classmethod
    def resolve(
        cls, forge: Forge, recipe: Recipe, selected: Sequence[Package], may_fetch: bool = True
    ) -> "RocmLayer":
        """Finds the host's HIP. `selected` is what the binaries take from Debian, if anything."""
        wanted, chosen = recipe.spec.rocm, hip.users_rocm_path(forge.settings)
        found = hip.find(forge.settings) if wanted.runner else None
        if wanted.runner and not found and chosen and may_fetch:
            forge.reporter.warn(f"ROCM_PATH is {chosen}, which has no HIP; using Debian's instead")
        if wanted.runner and not found and not selected:
            provider = recipes.load_bundled()
            selected = packages.select(forge, provider, only=packages.HIP, may_fetch=may_fetch)
        return cls(
            platform=platform(forge.settings, recipe),
            chip=wanted.chip,
            runner=wanted.runner,
            users_hip=found,
            debians_hip=[p for p in selected if p.name in packages.HIP and not found],
            device_libraries=hip.device_libraries(forge.settings, wanted.chip),
        )

    def describe(self) -> RocmSection:
        used: UsersHip | list[str] = [f"{p.name} {p.version} {p.sha256}" for p in self.debians_hip]
        if found := self.users_hip:
            headers = tree_digest(found.include / "hip")
            used = UsersHip(file_digest(found.library), str(found.library), headers)
        libraries = {path.name: file_digest(path) for path in self.device_libraries or [_OWN_OCKL]}
        return RocmSection(self.platform, self.chip, used if self.runner else None, libraries)

    def inputs(self) -> dict[str, object]:
        return {"logic": _LOGIC_VERSION, **msgspec.to_builtins(self.describe())}

    def cmake_options(self, forge: Forge) -> cmake.Options:
        """With these, LLVM's CMake needs neither hipconfig nor a GPU to build the runner."""
        if not self.runner:
            return {}
        found = self._hip(forge)
        return {
            "HIP_PLATFORM": self.platform,
            "ROCM_TEST_CHIPSET": self.chip,
            "ROCFORGE_HIP_INCLUDE": found.include,
            "ROCFORGE_HIP_LIBRARY": found.library,
        }

    def add_to(self, forge: Forge, toolchain: Toolchain, source: PatchedSource) -> None:
        # A source build has a runner, but one that names the HIP of whoever built it.
        if self.runner:
            found = self._hip(forge)
            with forge.step("Build the ROCm runner") as step:
                self._build_runner(step, toolchain, source.file(_RUNNER_SOURCE), found)
        with forge.step("Make the toolkit folder") as step:
            self._make_toolkit(forge, step, toolchain)
        toolchain.record(rocm=self.describe())

    def _hip(self, forge: Forge) -> Hip:
        if self.users_hip:
            return self.users_hip
        unpack = functools.partial(base.unpack, forge, "Unpack Debian's HIP", self.debians_hip)
        key = key_of([package.sha256 for package in self.debians_hip])
        found = hip.under(forge.store.ensure(Kind.HIP, key, unpack) / "usr")
        assert found
        return found

    def _build_runner(
        self, step: Step, toolchain: Toolchain, source: Path | None, found: Hip
    ) -> None:
        """One compiler call: HIP's CMake files would probe for a platform and a GPU."""
        if not source:
            raise UsageError(f"the source has no {_RUNNER_SOURCE}", "set `rocm: {runner: false}`")
        lib = toolchain.prefix / "lib"
        rpath = ":".join(["$ORIGIN", *([str(found.library.parent)] if self.users_hip else [])])
        compiling = [
            "-std=c++17",
            "-O2",
            "-DNDEBUG",
            "-w",
            f"-D__HIP_PLATFORM_{self.platform.upper()}__",
        ]
        headers = [f"-I{toolchain.prefix / 'include'}", f"-isystem{found.include}"]
        linking = [
            "-fPIC",
            "-shared",
            "-Wl,-z,defs,--disable-new-dtags",
            f"-Wl,-soname,{_RUNNER}",
            "-Xlinker",
            f"-rpath={rpath}",
        ]
        static = [lib / "libLLVMSupport.a", lib / "libLLVMDemangle.a"]
        llvm = [lib / "libLLVM.so"] if (lib / "libLLVM.so").exists() else static
        output = trees.vacate((lib / _RUNNER).resolve())  # CMake installs it behind a link
        files: list[str | Path] = [source.name, found.library, *llvm, f"-o{output}"]
        step.run(
            [toolchain.compilers()[1], *compiling, *headers, *linking, *files],
            cwd=source.parent,
            env=cmake.ENVIRONMENT,
        )

    def _make_toolkit(self, forge: Forge, step: Step, toolchain: Toolchain) -> None:
        trees.vacate(toolchain.toolkit / hip.TOOLKIT_MARK).touch()
        trees.vacate(toolchain.toolkit / "llvm/bin/ld.lld").symlink_to("../../../bin/ld.lld")
        bitcode = toolchain.toolkit / "amdgcn/bitcode"
        opt = toolchain.tool("opt")
        for library in self.device_libraries:
            shutil.copyfile(library, trees.vacate(bitcode / library.name))
        ockl = bitcode / "ockl.bc"
        if ockl.exists() and step.run([opt, "--disable-output", ockl], check=False).exit_code:
            forge.reporter.warn(f"this LLVM cannot read {self.device_libraries[0].parent}/ockl.bc")
            ockl.unlink()
        if not ockl.exists():
            step.run([opt, "-o", trees.vacate(ockl)], stdin=[_OWN_OCKL.read_bytes()])
