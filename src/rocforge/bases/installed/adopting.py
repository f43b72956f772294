"""Makes the store's copy of a prefix work from any folder, and with nothing but a C library."""

import importlib.metadata
import os
import re
import shutil
from pathlib import Path

from rocforge.bases import manifest, type_ids
from rocforge.bases.debian import relocate
from rocforge.bases.installed import facts
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, elf, host
from rocforge.core.errors import UsageError
from rocforge.core.steps import Step
from rocforge.store import binaries, contents, trees

# What LLVM's CMake exports call the libraries that it uses. As targets, they would need the host's
# development packages, and as paths, the machine that built the prefix.
_LIBRARIES = {
    "CURL::libcurl": "libcurl.so.4",
    "FFI::ffi": "libffi.so.8",
    "LibEdit::LibEdit": "libedit.so.2",
    "LibXml2::LibXml2": "libxml2.so.2",
    "Terminfo::terminfo": "libtinfo.so.6",
    "ZLIB::ZLIB": "libz.so.1",
    "z3::z3": "libz3.so.4",
    "zstd::libzstd_shared": "libzstd.so.1",
    "zstd::libzstd_static": "libzstd.so.1",
}
_MARK = "\n# Added by rocforge.\n"
_CXX_LIBRARY = "libstdc++.so.6"
_IMPORT_CHECK = re.compile(r"(?m)^list\(APPEND _(cmake_import_check_targets|IMPORT_CHECK_T).*\n")
_LINK_LIBRARY = """\
if(TARGET {target})
  set_property(TARGET {target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "{library}")
endif()
"""


def lit_version() -> str:
    return importlib.metadata.version("lit")


def adopt(step: Step, prefix: Path, identity: str, called: str) -> None:
    """Adapts the files in place, and records the facts."""
    _tidy(prefix)
    toolchain = Toolchain(prefix)
    found = facts.read(toolchain, identity)
    needed = _pin_libraries(step, prefix)
    found.libraries = _libraries_to_link(prefix, needed)
    _require_to_run(step, toolchain, called)
    _adapt_cmake_packages(prefix, found.libraries)
    _add_test_tools(prefix)
    if (header := prefix / type_ids.HEADER).is_file():
        trees.write_whole(header, type_ids.adapted(header, prefix).encode())
    toolchain.record(llvm=facts.version(toolchain), prefix=found)


def adapt_exports(text: str) -> str:
    """Leaves the other libraries to LLVMConfig.cmake, and lets files be missing."""
    for target, soname in _LIBRARIES.items():
        path = rf'/[^;":]*/{re.escape(_stem(soname))}\.(?:so[.\d]*|a)'
        named = rf"(?:{target}|{path})"
        text = re.sub(rf'(?<=[;"])(?:{named}|\\\$<LINK_ONLY:{named}>)(?=[;"])', "", text)
    return _IMPORT_CHECK.sub("", text)


def _tidy(prefix: Path) -> None:
    """Takes out what rocforge once added, if it made this prefix, and links that lead nowhere."""
    for name in (manifest.FILE, contents.NAME):
        (prefix / name).unlink(missing_ok=True)
    shutil.rmtree(Toolchain(prefix).toolkit, ignore_errors=True)
    for config in prefix.glob("lib/cmake/*/*Config.cmake"):
        own, mark, _ = config.read_bytes().partition(_MARK.encode())
        if mark:
            trees.write_whole(config, own)
    for path in [prefix / name for name in trees.walk(prefix)]:
        if path.is_symlink() and (not path.exists() or trees.leads_outside(path, prefix)):
            path.unlink()


def _pin_libraries(step: Step, prefix: Path) -> set[str]:
    """Makes each binary load the libraries of this copy. Returns all that LLVM's own ones load.

    With a path that still led to the original, no patch to a shared library would take effect.
    """
    files = [*prefix.glob("bin/*"), *prefix.glob("libexec/llvm/*"), *prefix.glob("lib/*.so*")]
    needed = set()
    for file in (file for file in files if file.is_file() and elf.is_linked(file)):
        libraries, path = elf.dependencies(file)
        if file.parent.name != "lib" or file.name.startswith("libLLVM"):
            needed |= set(libraries)
        first = os.path.normpath(re.sub(r"\$\{?ORIGIN\}?", str(file.parent), path.split(":")[0]))
        if first != str(prefix / "lib") and any((prefix / "lib" / n).exists() for n in libraries):
            own = f"$ORIGIN/{os.path.relpath(prefix / 'lib', file.parent)}"
            file.chmod(file.stat().st_mode | 0o200)
            both = f"{own}:{path}".rstrip(":")
            step.run([host.tool("patchelf"), "--set-rpath", both, file], env=cmake.ENVIRONMENT)
        elf.runpath_to_rpath(file)
    return needed


def _libraries_to_link(prefix: Path, needed: set[str]) -> list[str]:
    """The sonames of the libraries that a program needs beside LLVM's archives."""
    exports = "".join(file.read_text() for file in prefix.glob("lib/cmake/llvm/LLVMExports*.cmake"))
    loaded = {_stem(soname): soname for soname in sorted(needed)}
    used = {
        loaded.get(_stem(soname), soname)
        for target, soname in _LIBRARIES.items()
        if target in exports or f"/{_stem(soname)}." in exports or _stem(soname) in loaded
    }
    # Its objects may need a newer C++ library than the host's.
    return sorted(used) + [_CXX_LIBRARY] * (prefix / "lib" / _CXX_LIBRARY).exists()


def _stem(soname: str) -> str:
    return soname.partition(".")[0]


def _require_to_run(step: Step, toolchain: Toolchain, called: str) -> None:
    names = ("llc", "opt", "ld.lld", "mlir-opt", "mlir-tblgen", "llvm-tblgen", "FileCheck")
    for tool in (path for path in map(toolchain.tool, names) if path.exists()):
        if elf.is_linked(tool.resolve()):
            result = step.run([tool, "--version"], env=cmake.ENVIRONMENT, check=False)
            if not result.exit_code:
                continue
            said = result.stderr.replace(f"{toolchain.prefix}/", "").strip().partition("\n")[0]
            prefix = toolchain.prefix
            reason = binaries.unmet(binaries.needs(prefix, trees.walk(prefix))) or said
        else:
            reason = f"bin/{tool.name} is not a program for this machine"
        raise UsageError(
            f"the base {called} cannot run here: {reason}",
            "use a build for this system, or a container that has what it needs",
        )


def _adapt_cmake_packages(prefix: Path, libraries: list[str]) -> None:
    for pattern in ("*Exports*.cmake", "*Targets*.cmake"):
        for file in prefix.glob(f"lib/cmake/*/{pattern}"):
            trees.write_whole(file, adapt_exports(file.read_text()).encode())

    config = prefix / "lib/cmake/llvm/LLVMConfig.cmake"
    text = config.read_text() + _MARK
    for soname in libraries:
        is_own = (prefix / "lib" / soname).exists()
        library = f"${{LLVM_INSTALL_PREFIX}}/lib/{soname}" if is_own else f"-l:{soname}"
        targets = ("LLVMSupport", "LLVM") if soname == _CXX_LIBRARY else ("LLVMSupport",)
        text += "".join(_LINK_LIBRARY.format(target=name, library=library) for name in targets)
    trees.write_whole(config, text.encode())


def _add_test_tools(prefix: Path) -> None:
    """LLVM installs no lit, and conda keeps FileCheck and its like apart."""
    for utility in prefix.glob("libexec/llvm/*"):
        if not (link := prefix / "bin" / utility.name).exists():
            trees.vacate(link).symlink_to(f"../libexec/llvm/{utility.name}")
    if not (prefix / "utils/lit/lit").is_dir():
        package = Path(str(importlib.metadata.distribution("lit").locate_file("lit")))
        for name in trees.walk(package):
            shutil.copyfile(package / name, trees.vacate(prefix / "utils/lit/lit" / name))
    relocate.add_lit_scripts(prefix)
