"""What an overlay cannot honour. Each case is refused, as a wrong compiler is worse than none."""

from collections.abc import Sequence

from rocforge import host
from rocforge.errors import UsageError
from rocforge.patches import Patch
from rocforge.patches.stack import touched_files
from rocforge.recipes import Recipe, lock
from rocforge.recipes.schema import RecipeSpec, SourceSpec
from rocforge.toolchain import cmake
from rocforge.toolchain.source import options

_SOURCE_BUILD_CPU_SECONDS = 7_200  # see docs/performance.md

BASE_SWITCHES = {
    "BUILD_SHARED_LIBS": False,
    "LLVM_BUILD_LLVM_DYLIB": True,
    "LLVM_ENABLE_ASSERTIONS": False,
    "LLVM_ENABLE_EH": False,
    "LLVM_ENABLE_PIC": True,
    "LLVM_ENABLE_RTTI": True,
    "LLVM_ENABLE_THREADS": True,
    "LLVM_INSTALL_UTILS": True,
    "LLVM_LINK_LLVM_DYLIB": True,
    "MLIR_ENABLE_BINDINGS_PYTHON": False,
    "MLIR_ENABLE_EXECUTION_ENGINE": True,
}
_BASE_PROJECTS = {"clang", "lld", "mlir"}
BASE_TARGETS = set(
    """host Native all AArch64 AMDGPU ARM AVR BPF Hexagon Lanai LoongArch M68k Mips MSP430 NVPTX
    PowerPC RISCV Sparc SPIRV SystemZ VE WebAssembly X86 XCore Xtensa""".split()  # noqa: SIM905
)
_FIXED_FOLDERS = {
    "mlir/cmake/": "MLIR's CMake modules",
    "mlir/include/mlir/TableGen/": "mlir-tblgen",
    "mlir/lib/TableGen/": "mlir-tblgen",
    "mlir/tools/mlir-tblgen/": "mlir-tblgen",
}


def refusal(reason: str) -> UsageError:
    minutes = _SOURCE_BUILD_CPU_SECONDS / 60 / host.cores()
    return UsageError(
        f"cannot build an overlay: {reason}",
        f"build from source, in an estimated {minutes:.0f} minutes on {host.cores()} cores: "
        "pass --from-source to build-llvm, or put `base: null` in the recipe",
    )


def check(recipe: Recipe, patches: Sequence[Patch]) -> list[SourceSpec]:
    """Returns the places that have the very file that the base was built from."""
    spec = recipe.spec
    built_from = lock.load(recipe).source_sha256
    if spec.source[0].sha256 != built_from:
        raise refusal(f"{spec.source[0]} is not the source that the base was built from")
    _check_options(spec)
    for patch in patches:
        _check_files(patch)
    return [source for source in spec.source if source.sha256 == built_from]


def check_own_base(
    recipe: Recipe, patches: Sequence[Patch], base: Recipe, base_patches: Sequence[Patch]
) -> None:
    """The base may have any patch, as long as the overlay's stack has it too."""
    ours, theirs = options.of(recipe.spec), options.of(base.spec)
    for name in sorted({name for name, _ in ours.items() ^ theirs.items()}):
        raise refusal(f"{name} is {ours.get(name)} here, but {theirs.get(name)} in {base.name}")
    if base.spec.compiler != "bundled" or recipe.spec.compiler != "bundled":
        raise refusal("it needs the bundled clang to scan dependencies, and a base built with it")
    if base.spec.libraries != "shared":
        raise refusal(f"{base.name} has static libraries only")
    shared = {patch.sha256 for patch in patches} & {patch.sha256 for patch in base_patches}
    for patch in (*patches, *base_patches):
        if patch.sha256 not in shared:
            _check_files(patch)


def _check_options(spec: RecipeSpec) -> None:
    for key in ("assertions", "build_type", "libraries", "compiler"):
        if (value := getattr(spec, key)) != getattr(RecipeSpec(), key):
            raise refusal(f"the recipe sets {key} to {value}, and the base was not built so")
    for project in sorted(set(spec.projects) - _BASE_PROJECTS):
        raise refusal(f"the base does not have the project {project}")
    for target in sorted(set(spec.targets) - BASE_TARGETS):
        raise refusal(f"the base does not have the target {target}")
    switches = BASE_SWITCHES | {"MLIR_ENABLE_ROCM_RUNNER": spec.rocm.runner}
    for name, value in spec.cmake.items():
        if name in switches:
            if cmake.is_true(value) != switches[name]:
                state = "on" if switches[name] else "off"
                raise refusal(f"the recipe sets {name}={value}, but the toolchain has it {state}")
        elif (name, value) != ("CMAKE_BUILD_TYPE", "Release"):
            raise refusal(f"the option {name}={value} cannot reach code that is already built")


def _check_files(patch: Patch) -> None:
    for name in touched_files(patch):
        if not name.startswith("mlir/"):
            raise refusal(f"the patch {patch.name} changes {name}, which is outside mlir/")
        for folder, what in _FIXED_FOLDERS.items():
            if name.startswith(folder):
                raise refusal(f"the patch {patch.name} changes {what} ({name})")
