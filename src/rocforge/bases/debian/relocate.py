"""Rearranges unpacked Debian packages into one prefix that names no absolute path."""

import re
import shutil
from pathlib import Path

from rocforge.bases.debian import c_library
from rocforge.core import elf, host
from rocforge.core.steps import Step
from rocforge.store import trees

_LIBRARY_FOLDERS = ("usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu")

# LLVM's CMake exports name these, which would otherwise need the host's development packages.
_HOST_LIBRARIES = {
    "z3::z3": "libz3.so.4",
    "ZLIB::ZLIB": "libz.so.1",
    "zstd::libzstd_shared": "libzstd.so.1",
    "CURL::libcurl": "libcurl.so.4",
    "FFI::ffi": "libffi.so.8",
    "LibEdit::LibEdit": "libedit.so.2",
    "LibXml2::LibXml2": "libxml2.so.2",
}

# LLVM 19 exports MLIR's tools as its own, so mlir/ could not define them again.
_MLIR_TOOL = re.compile(
    r"^# (?:Create imported target |Import target \")(?:mlir|tblgen)-.*\n(?:.+\n)+", re.MULTILINE
)
_UNLESS_BUILDING_MLIR = r"if(NOT MLIR_STANDALONE_BUILD)\n\g<0>endif()\n"

_LIT = """\
#!/usr/bin/env python3
import pathlib
import sys

sys.dont_write_bytecode = True
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent.parent / "utils" / "lit"))

from lit.main import main

if __name__ == "__main__":
    main()
"""


def into_prefix(step: Step, root: Path, major: str, prefix: Path) -> None:
    llvm = root / f"usr/lib/llvm-{major}"
    if (llvm / "build/utils/lit").is_dir() and not (llvm / "utils").exists():  # LLVM 19
        (llvm / "build/utils").rename(llvm / "utils")
    # A loop of links, and exports of libraries that are not among the packages.
    for unwanted in ("build", "lib/cmake/clang"):
        shutil.rmtree(llvm / unwanted, ignore_errors=True)
    _pull_in_link_targets(llvm)
    _add_support_libraries(step, root, llvm / "lib")
    for file in [*llvm.glob("bin/*"), *llvm.glob("lib/*.so*")]:
        if elf.is_linked(file):
            elf.runpath_to_rpath(file)
    for child in llvm.iterdir():
        child.rename(prefix / child.name)


def adapt_for_building(root: Path, prefix: Path) -> None:
    exports = prefix / "lib/cmake/llvm/LLVMExports.cmake"
    exports.write_text(adapt_exports(exports.read_text()))
    for file in exports.parent.glob("LLVMExports*.cmake"):
        file.write_text(_MLIR_TOOL.sub(_UNLESS_BUILDING_MLIR, file.read_text()))

    add_lit_scripts(prefix)
    _add_licences(root, prefix)
    c_library.add_gcc(root, prefix)
    for driver in ("clang", "clang++"):
        (prefix / "bin" / f"{driver}.cfg").write_text(c_library.CLANG_OPTIONS)


def adapt_exports(text: str) -> str:
    """Names the base's own libraries, and lets the files be missing that Debian leaves out."""
    text = re.sub(r"[\w/@.-]*/libz3\.so\b", "z3::z3", text)
    for reference, soname in _HOST_LIBRARIES.items():
        text = text.replace(reference, f"${{_IMPORT_PREFIX}}/lib/{soname}")
    return re.sub(r"(?m)^list\(APPEND _cmake_import_check_targets .*\n", "", text)


def add_lit_scripts(prefix: Path) -> None:
    for name in ("lit", "llvm-lit"):
        trees.update(trees.vacate(prefix / "bin" / name), _LIT, is_program=True)


def _add_licences(root: Path, prefix: Path) -> None:
    """One package's folder may be a link to another's."""
    for folder in (root / "usr/share/doc").glob("*"):
        if (text := folder / "copyright").is_file():
            shutil.copyfile(text, trees.vacate(prefix / "share/doc" / folder.name / text.name))


def _pull_in_link_targets(llvm: Path) -> None:
    """Replace each link that leaves the folder with what it points at."""
    for link in [llvm / name for name in trees.walk(llvm) if (llvm / name).is_symlink()]:
        target = (link.parent / link.readlink()).parent.resolve() / link.readlink().name
        if not target.is_relative_to(llvm):
            link.unlink()
            if target.is_relative_to(llvm.parent.parent) and target.exists():
                target.rename(link)


def _add_support_libraries(step: Step, root: Path, lib: Path) -> None:
    lib.mkdir(exist_ok=True)
    for folder in _LIBRARY_FOLDERS:
        for library in sorted((root / folder).glob("*.so.*")):
            moved = library.rename(lib / library.name)
            if not moved.is_symlink():
                step.run([host.tool("patchelf"), "--set-rpath", "$ORIGIN", moved])
