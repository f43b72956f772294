"""Chooses a HIP for MLIR's ROCm runner, and builds the runner against it."""

import re
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, hip
from rocforge.core.errors import UsageError
from rocforge.core.hip import Hip
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.layers import rocm_packages

SOURCE = "mlir/lib/ExecutionEngine/RocmRuntimeWrappers.cpp"
LIBRARY = "libmlir_rocm_runtime.so"
WAY_OUT = "set `rocm: {runner: false}` in the recipe"

_API_HEADERS = ("hip_runtime.h", "hip_runtime_api.h", "amd_detail/amd_hip_runtime.h")
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_FUNCTION = re.compile(r"\b(hip[A-Z]\w*)\s*\(")
_DEFINED_IN_PLACE = re.compile(r"(?:#\s*define\s+|\binline\b[^;(){}]*\s)(hip[A-Z]\w*)\b")


def debians_hip(forge: Forge) -> Hip:
    """Headers and a library to link against. The library's own dependencies are not there."""
    found = hip.under(rocm_packages.unpacked(forge, "HIP", rocm_packages.hip()))
    assert found
    return found


def choose_hip(forge: Forge, users: Hip | None, source: Path) -> Hip:
    """The user's HIP if it has every call that `source` makes, and otherwise Debian's."""
    if users:
        if not (lacking := lacking_calls(users, source)):
            return users
        forge.reporter.warn(
            f"{users.library} lacks {', '.join(lacking)}, which this LLVM's ROCm runner calls. "
            "The runner is built against Debian's HIP, and loads only with a ROCm as new as that"
        )
    debians = debians_hip(forge)
    if lacking := lacking_calls(debians, source):
        raise UsageError(
            f"this LLVM's ROCm runner calls {', '.join(lacking)}, which no HIP at hand has",
            f"set ROCM_PATH to a ROCm that is newer than {rocm_packages.hip()[0].version}, "
            f"or {WAY_OUT}",
        )
    return debians


def lacking_calls(found: Hip, source: Path) -> list[str]:
    """The functions that `source` calls and this HIP does not have.

    It reads names, as the runner cannot be compiled until LLVM has been built.
    """
    api = [found.include / "hip" / name for name in _API_HEADERS]
    headers = "\n".join(_code(header) for header in api if header.exists())
    linkable = set(_FUNCTION.findall(headers)) & _exported(found.library)
    available = linkable | set(_DEFINED_IN_PLACE.findall(headers))
    code = _code(source)
    # A patched runner may have functions of its own, or ask for HIP's version before a call.
    if "HIP_VERSION" in code:
        return []
    own = re.findall(r"\b(?!return|else)\w+[ *&]+(hip[A-Z]\w*)\s*\(", code)
    calls = {name for name in _FUNCTION.findall(code) if not name.endswith("_t")}
    return sorted(calls - available - set(own))


def build(step: Step, toolchain: Toolchain, source: Path, found: Hip, is_users: bool) -> None:
    """Compiles it in one call, as HIP's CMake files would probe for a platform and a GPU."""
    lib = toolchain.prefix / "lib"
    rpath = ":".join(["$ORIGIN", *([str(found.library.parent)] if is_users else [])])
    compiling = ["-std=c++17", "-O2", "-DNDEBUG", "-w", "-D__HIP_PLATFORM_AMD__"]
    headers = [f"-I{toolchain.prefix / 'include'}", f"-isystem{found.include}"]
    linking = [
        "-fPIC",
        "-shared",
        "-Wl,-z,defs,--disable-new-dtags",
        f"-Wl,-soname,{LIBRARY}",
        "-Xlinker",
        f"-rpath={rpath}",
    ]
    static = [lib / "libLLVMSupport.a", lib / "libLLVMDemangle.a"]
    llvm = [lib / "libLLVM.so"] if (lib / "libLLVM.so").exists() else static
    output = trees.vacate((lib / LIBRARY).resolve())  # a base may have one behind a link
    files: list[str | Path] = [source.name, found.library, *llvm, f"-o{output}"]
    files += ["-pthread", "-ldl"]  # which are not in libc before glibc 2.34
    step.run(
        [toolchain.compilers()[1], *compiling, *headers, *linking, *files],
        cwd=source.parent,
        env=cmake.ENVIRONMENT,
    )


def _exported(library: Path) -> set[str]:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    with library.open("rb") as file:
        try:
            table = ELFFile(file).get_section_by_name(".dynsym")
        except ELFError:
            return set()
        symbols = table.iter_symbols() if isinstance(table, SymbolTableSection) else ()
        return {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}


def _code(file: Path) -> str:
    return _COMMENT_OR_STRING.sub(" ", file.read_text(errors="replace"))
