"""The settings that a project must share with its toolchain, or else corrupt memory."""

import re
from collections.abc import Mapping

from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake
from rocforge.core.errors import UsageError

SWITCHES = ("LLVM_ENABLE_ASSERTIONS", "LLVM_ENABLE_RTTI")

_RTTI_FLAG = re.compile(r"(?<!\S)-f(no-)?rtti(?!\S)")


def of(toolchain: Toolchain) -> dict[str, str]:
    values = toolchain.llvm_config()
    return {name: cmake.spell(cmake.is_true(values.get(name, ""))) for name in SWITCHES}


def require_same(wanted: Mapping[str, str], built_with: Mapping[str, str], way_out: str) -> None:
    """`wanted` holds CMake variables of any kind."""
    for name, value in wanted.items():
        if name in SWITCHES:
            switch, is_on = name, cmake.is_true(value)
        elif name.startswith("CMAKE_CXX_FLAGS") and (flags := _RTTI_FLAG.findall(value)):
            switch, is_on = "LLVM_ENABLE_RTTI", not flags[-1]
            value = f"'... -f{flags[-1]}rtti'"
        else:
            continue
        if is_on != cmake.is_true(built_with[switch]):
            raise UsageError(
                f"{name}={value} differs from the toolchain, which has "
                f"{switch}={built_with[switch]}, and the two cannot be mixed",
                way_out,
            )
