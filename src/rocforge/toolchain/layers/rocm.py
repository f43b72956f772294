"""The thin layer that depends on the host's ROCm: MLIR's ROCm runner, and the toolkit folder."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.bases.manifest import RocmSection, UsersHip
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, hip
from rocforge.core.errors import UsageError
from rocforge.core.hip import Hip
from rocforge.core.settings import Settings
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest, tree_digest
from rocforge.toolchain.layers import rocm_packages, runner, toolkit

_LOGIC_VERSION = 2


def platform(settings: Settings, recipe: Recipe) -> str:
    """The value of HIP_PLATFORM, which must be amd."""
    name = settings.hip_platform or recipe.spec.rocm.platform
    if name != "amd":
        origin = "HIP_PLATFORM" if settings.hip_platform else f"rocm.platform in {recipe.path}"
        raise UsageError(f"{origin} is {name!r}, but MLIR runs on AMD's HIP only", "set it to amd")
    return name


@dataclass(frozen=True)
class RunnerInputs:
    source: Path
    hip: Hip


@dataclass(frozen=True)
class RocmLayer:
    """The inputs of the layer, as found on this host.

    Only the source and the built LLVM can tell whether the user's parts will do, so the key
    covers both theirs and Debian's, and the manifest says which were taken.
    """

    platform: str
    chip: str
    has_runner: bool
    users_hip: Hip | None
    users_libraries: list[Path]

    @classmethod
    def resolve(cls, forge: Forge, recipe: Recipe, may_fetch: bool = True) -> "RocmLayer":
        spec, chosen = recipe.spec, hip.users_rocm_path(forge.settings)
        option = spec.cmake.get("MLIR_ENABLE_ROCM_RUNNER", spec.rocm.runner)
        has_runner = cmake.is_true(cmake.spell(option))
        found = hip.find(forge.settings) if has_runner else None
        if has_runner and not found and chosen and may_fetch:
            forge.reporter.warn(f"ROCM_PATH is {chosen}, which has no HIP; using Debian's instead")
        return cls(
            platform=platform(forge.settings, recipe),
            chip=spec.rocm.chip,
            has_runner=has_runner,
            users_hip=found,
            users_libraries=hip.device_libraries(forge.settings, spec.rocm.chip),
        )

    @property
    def packages(self) -> list[Package]:
        """All that the layer may take from Debian."""
        for_runner = rocm_packages.hip() if self.has_runner else []
        return [*for_runner, *rocm_packages.device_libraries().values()]

    def inputs(self) -> dict[str, object]:
        return {
            "logic": _LOGIC_VERSION,
            "hip_platform": self.platform,
            "chip": self.chip,
            "runner": self.has_runner,
            "hip": self.users_hip and msgspec.to_builtins(_describe(self.users_hip)),
            "device_libraries": {path.name: file_digest(path) for path in self.users_libraries},
            "packages": {package.name: package.sha256 for package in self.packages},
        }

    def prepare(self, forge: Forge, source: PatchedSource | None) -> RunnerInputs | None:
        """Settles what the runner is built from, so that no long build ends in a refusal.

        A prefix with no source keeps the runner that it has, if any.
        """
        if not (self.has_runner and source):
            return None
        if not (file := source.file(runner.SOURCE)):
            raise UsageError(f"the source has no {runner.SOURCE}", runner.WAY_OUT)
        return RunnerInputs(file, runner.choose_hip(forge, self.users_hip, file))

    def add_to(self, forge: Forge, toolchain: Toolchain, prepared: RunnerInputs | None) -> None:
        used: UsersHip | list[str] | None = None
        if prepared:
            is_users = prepared.hip == self.users_hip
            with forge.step("Build the ROCm runner") as step:
                runner.build(step, toolchain, prepared.source, prepared.hip, is_users)
            debians = [f"{p.name} {p.version} {p.sha256}" for p in rocm_packages.hip()]
            used = _describe(prepared.hip) if is_users else debians
        libraries = toolkit.make(forge, toolchain, self.users_libraries)
        digests = {path.name: file_digest(path) for path in libraries.files}
        toolchain.record(
            rocm=RocmSection(self.platform, self.chip, used, digests, libraries.package)
        )


def _describe(found: Hip) -> UsersHip:
    headers = tree_digest(found.include / "hip")
    return UsersHip(file_digest(found.library), str(found.library), headers)
