"""The thin layer that depends on the host's ROCm: MLIR's ROCm runner, and the toolkit folder."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from rocforge import hip, recipes
from rocforge.forge import Forge
from rocforge.hip import Hip
from rocforge.progress import Step
from rocforge.recipes import Recipe
from rocforge.recipes.lock import Package
from rocforge.store import trees
from rocforge.store.keys import file_digest, key_of, tree_digest
from rocforge.toolchain import Toolchain, base, cmake
from rocforge.toolchain.base import packages

_LOGIC_VERSION = 1
_OWN_OCKL = Path(__file__).with_name("ockl.ll")
_RUNNER_SOURCE = "mlir/lib/ExecutionEngine/RocmRuntimeWrappers.cpp"
_RUNNER = "libmlir_rocm_runtime.so"


@dataclass(frozen=True)
class Layer:
    """The inputs of the layer, as found on this host."""

    platform: str
    chip: str
    runner: bool
    users_hip: Hip | None
    debians_hip: list[Package]  # to build against where the user has none
    device_libraries: list[Path]

    @classmethod
    def find(cls, forge: Forge, recipe: Recipe, selected: list[Package]) -> "Layer":
        """`selected` is what the toolchain takes from Debian, if anything."""
        wanted = recipe.spec.rocm
        found = hip.find(forge.settings) if wanted.runner else None
        if wanted.runner and not found and (path := hip.users_rocm_path(forge.settings)):
            forge.reporter.warn(f"ROCM_PATH is {path}, which has no HIP; using Debian's instead")
        if wanted.runner and not found and not selected:
            provider = recipes.load_bundled()
            selected = packages.select(forge, provider, only=packages.HIP)
        return cls(
            platform=hip.platform(forge.settings, recipe),
            chip=wanted.chip,
            runner=wanted.runner,
            users_hip=found,
            debians_hip=[p for p in selected if p.name in packages.HIP and not found],
            device_libraries=hip.device_libraries(forge.settings, wanted.chip),
        )

    def describe(self) -> dict[str, object]:
        found = self.users_hip
        used: object = [f"{p.name} {p.version} {p.sha256}" for p in self.debians_hip]
        if found:
            used = {
                "library": str(found.library),
                "sha256": file_digest(found.library),
                "headers": tree_digest(found.include / "hip"),
            }
        return {
            "hip_platform": self.platform,
            "chip": self.chip,
            "hip": used if self.runner else None,
            "device_libraries": {
                p.name: file_digest(p) for p in self.device_libraries or [_OWN_OCKL]
            },
        }

    def inputs(self) -> dict[str, object]:
        return {"logic": _LOGIC_VERSION, **self.describe()}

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

    def add_to(self, forge: Forge, toolchain: Toolchain, source: Path) -> None:
        # A source build has a runner, but one that names the HIP of whoever built it.
        if self.runner:
            found = self._hip(forge)
            with forge.step("Build the ROCm runner") as step:
                self._build_runner(step, toolchain, source, found)
        with forge.step("Make the toolkit folder") as step:
            self._make_toolkit(forge, step, toolchain)
        toolchain.record(rocm=self.describe())

    def _hip(self, forge: Forge) -> Hip:
        if self.users_hip:
            return self.users_hip
        unpack = functools.partial(base.unpack, forge, "Unpack Debian's HIP", self.debians_hip)
        key = key_of([package.sha256 for package in self.debians_hip])
        found = hip.under(forge.store.ensure("hip", key, unpack) / "usr")
        assert found
        return found

    def _build_runner(self, step: Step, toolchain: Toolchain, source: Path, found: Hip) -> None:
        """One compiler call: HIP's CMake files would probe for a platform and a GPU."""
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
            "-Wl,-z,defs",
            f"-Wl,-soname,{_RUNNER}",
            "-Xlinker",
            f"-rpath={rpath}",
        ]
        static = [lib / "libLLVMSupport.a", lib / "libLLVMDemangle.a"]
        llvm = [lib / "libLLVM.so"] if (lib / "libLLVM.so").exists() else static
        output = trees.vacate((lib / _RUNNER).resolve())  # CMake installs it behind a link
        files: list[str | Path] = [_RUNNER_SOURCE, found.library, *llvm, f"-o{output}"]
        step.run(
            [toolchain.compilers()[1], *compiling, *headers, *linking, *files],
            cwd=source,
            env=cmake.neutral_environment(),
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
