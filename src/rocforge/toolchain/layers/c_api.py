"""Gives a prefix the `obj.*` targets from which a project aggregates MLIR's C API.

Debian leaves them out, and so do our own builds. The objects are those in the C API's archives.
"""

import re

from rocforge.bases.prefix import Toolchain
from rocforge.store import trees
from rocforge.toolchain import archives

LOGIC_VERSION = 1

_WANTED = re.compile(r'MLIR_AGGREGATE_OBJECT_LIB_IMPORTED "obj\.([^"]+)"')
_TARGET = """\
if(NOT TARGET obj.{name})
  add_library(obj.{name} OBJECT IMPORTED)
  set_property(TARGET obj.{name} PROPERTY IMPORTED_OBJECTS {objects})
endif()
"""


def add_to(toolchain: Toolchain) -> None:
    file = toolchain.prefix / "lib/cmake/mlir/MLIRTargets.cmake"
    exports = file.read_text() if file.exists() else ""  # a recipe need not have MLIR
    missing = [name for name in _WANTED.findall(exports) if f"(obj.{name} " not in exports]
    if missing:
        targets = "".join(_extract(toolchain, name) for name in missing)
        extend_config(toolchain, f"set(MLIR_INSTALL_AGGREGATE_OBJECTS ON)\n{targets}")


def extend_config(toolchain: Toolchain, code: str) -> None:
    """Add to what `find_package(MLIR)` runs."""
    config = toolchain.prefix / "lib/cmake/mlir/MLIRConfig.cmake"
    trees.write_whole(config, f"{config.read_text()}\n# Added by rocforge.\n{code}".encode())


def _extract(toolchain: Toolchain, name: str) -> str:
    """Unpacks one library, and returns the CMake code that declares its objects."""
    objects = []
    for number, member in enumerate(archives.members(toolchain.prefix / f"lib/lib{name}.a")):
        path = f"lib/objects-c-api/{name}/{number}-{member.name}"  # two may have the same name
        trees.vacate(toolchain.prefix / path).write_bytes(member.read())
        objects.append(f'"${{MLIR_INSTALL_PREFIX}}/{path}"')
    return _TARGET.format(name=name, objects=" ".join(objects))
