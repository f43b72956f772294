"""How Debian builds LLVM, and which recipes that can serve."""

from rocforge.bases.base import Facts, cannot_overlay
from rocforge.core import cmake
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.recipes.schema import RecipeSpec, SourceSpec

SWITCHES = {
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
PROJECTS = {"clang", "lld", "mlir"}
TARGETS = set(
    """host Native all AArch64 AMDGPU ARM AVR BPF Hexagon Lanai LoongArch M68k Mips MSP430 NVPTX
    PowerPC RISCV Sparc SPIRV SystemZ VE WebAssembly X86 XCore Xtensa""".split()  # noqa: SIM905
)

# As in debian/rules. The overlay checks them: CMake must write the very headers that the base has.
_OPTIONS: cmake.Options = {
    **SWITCHES,
    "CMAKE_BUILD_TYPE": "Release",
    "CURL_NO_CURL_CMAKE": True,
    "LLVM_APPEND_VC_REV": False,
    "LLVM_ENABLE_BINDINGS": False,
    "LLVM_ENABLE_CURL": True,
    "LLVM_ENABLE_DUMP": True,
    "LLVM_ENABLE_FFI": True,
    "LLVM_ENABLE_PROJECTS": "mlir;lld;polly",
    "LLVM_ENABLE_Z3_SOLVER": True,
    "LLVM_EXPERIMENTAL_TARGETS_TO_BUILD": "M68k;Xtensa",
    "LLVM_HOST_TRIPLE": "x86_64-pc-linux-gnu",
    "LLVM_INCLUDE_BENCHMARKS": False,
    "LLVM_INCLUDE_DOCS": False,
    "LLVM_INCLUDE_TESTS": False,
    "LLVM_POLLY_LINK_INTO_TOOLS": True,
    "LLVM_USE_PERF": True,
    "LLVM_VERSION_SUFFIX": "",
    "MLIR_INCLUDE_TESTS": True,  # its mlir-opt holds the test passes
    "PACKAGE_VENDOR": "Debian",
}


def of(major: str) -> Facts:
    # lld takes headers from libunwind and, since 23, LLVM takes some from libc.
    folders = ["cmake", "libunwind", "lld", "llvm", "mlir", "polly", "third-party"]
    folders += ["libc"] if int(major) >= 23 else []
    return Facts(_OPTIONS, folders, frozen_folders=["clang", "clang-tools-extra"], has_sysroot=True)


def usable_sources(recipe: Recipe) -> list[SourceSpec]:
    """The recipe's sources that are the very file which Debian built. Refuses an unfit recipe."""
    spec = recipe.spec
    built_from = lock.load(recipe).source_sha256
    if spec.source[0].sha256 != built_from:
        raise cannot_overlay(f"{spec.source[0]} is not the source that the base was built from")
    _require_same_options(spec)
    return [source for source in spec.source if source.sha256 == built_from]


def _require_same_options(spec: RecipeSpec) -> None:
    for key in ("assertions", "build_type", "libraries", "compiler"):
        if (value := getattr(spec, key)) != getattr(RecipeSpec(), key):
            raise cannot_overlay(f"the recipe sets {key} to {value}, and the base was not built so")
    if lacking := sorted(set(spec.projects) - PROJECTS):
        raise cannot_overlay(f"the base does not have the project {lacking[0]}")
    if lacking := sorted(set(spec.targets) - TARGETS):
        raise cannot_overlay(f"the base does not have the target {lacking[0]}")
    switches = SWITCHES | {"MLIR_ENABLE_ROCM_RUNNER": spec.rocm.runner}
    for name, value in spec.cmake.items():
        if name in switches:
            if cmake.is_true(value) != switches[name]:
                state = "on" if switches[name] else "off"
                raise cannot_overlay(
                    f"the recipe sets {name}={value}, but the toolchain has it {state}"
                )
        elif (name, value) != ("CMAKE_BUILD_TYPE", "Release"):
            raise cannot_overlay(
                f"the option {name}={value} cannot reach code that is already built"
            )
