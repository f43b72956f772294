"""What an overlay cannot honour. Each case is refused, as a wrong compiler is worse than none."""

from collections.abc import Sequence

from rocforge import host
from rocforge.errors import UsageError
from rocforge.patches import Patch
from rocforge.patches.stack import touched_files
from rocforge.recipes import Recipe, lock
from rocforge.recipes.schema import RecipeSpec, SourceSpec
from rocforge.toolchain import cmake

_SOURCE_BUILD_CPU_HOURS = 17_000 / 3600  # see docs/performance.md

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
    hours = _SOURCE_BUILD_CPU_HOURS / host.cores()
    return UsageError(
        f"cannot build an overlay: {reason}",
        f"this takes a build from source (--from-source, an estimated {hours:.1f} hours on "
        f"{host.cores()} cores), which this version of rocforge cannot do yet",
    )


def check(recipe: Recipe, patches: Sequence[Patch]) -> list[SourceSpec]:
    """Returns the places that have the very file that the base was built from."""
    spec = recipe.spec
    if not spec.base:
        raise refusal(f"the recipe {recipe.name} has no base (a new source does not inherit one)")
    built_from = lock.load(recipe).source_sha256
    if spec.source[0].sha256 != built_from:
        raise refusal(f"{spec.source[0]} is not the source that the base was built from")
    _check_options(spec)
    for patch in patches:
        _check_files(patch)
    return [source for source in spec.source if source.sha256 == built_from]


def _check_options(spec: RecipeSpec) -> None:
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
