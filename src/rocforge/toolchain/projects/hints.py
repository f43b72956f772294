"""Ways out of the usual failures of a project's configure and build."""

import contextlib
import re
from collections.abc import Iterator

from rocforge.bases.prefix import Toolchain
from rocforge.core.process import CommandError

_WANTS_BINDINGS = re.compile(
    r"nanobind|Could NOT find Python3? .*(Development|NumPy)|MLIRPython\w+|mlir/Bindings/Python"
)
_ERROR = re.compile(r"^CMake Error.*(?:\n(?: .*)?)*|^.*\berror: .*", re.MULTILINE)
_OTHER_PIN = "the project may be written for another LLVM than {llvm}: pin its own in the recipe"
_HINTS = {
    r'package "(?:LLVM|MLIR)" that is compatible': _OTHER_PIN,
    r'provided by "Clang"': "add clang to the recipe's `projects`, and build it from source",
    r'provided by "(?:hip|HIP)"': "pass `--define CMAKE_PREFIX_PATH=$ROCM_PATH`, with a ROCm there",
    r'provided by "(\w+)"': (
        "a build sees neither your PATH nor CMAKE_PREFIX_PATH: pass `--define {0}_DIR=FOLDER`"
    ),
    r"'(?:mlir|llvm)/\S+' file not found|(?:in|of) (?:namespace )?'(?:mlir|llvm)\b": _OTHER_PIN,
    r"undefined symbol: typeinfo for (?:mlir|llvm)::": (
        "this LLVM has no RTTI: compile with its flags, through llvm_update_compile_flags"
    ),
}


@contextlib.contextmanager
def added(toolchain: Toolchain) -> Iterator[None]:
    """Puts the way out, where one is known, into the hint of a command that fails."""
    try:
        yield
    except CommandError as error:
        if hint := _find(toolchain, error.result.output):
            error.hint = "; ".join(filter(None, [hint, error.hint]))
        raise


def _find(toolchain: Toolchain, output: str) -> str:
    # CMake breaks its messages into lines wherever they are full.
    errors = "\n".join(" ".join(text.split()) for text in _ERROR.findall(output))
    manifest = toolchain.manifest()
    if not manifest.python and _WANTS_BINDINGS.search(errors):
        return "the project needs MLIR's Python bindings: add `python: true` to the recipe"
    for sign, hint in _HINTS.items():
        if found := re.search(sign, errors):
            return hint.format(*found.groups(), llvm=manifest.llvm)
    return ""
