"""What the overlay knows about each project of llvm-project. CMake tells it the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class LlvmProject:
    name: str  # also its folder in the source
    build_folder: str  # where CMake mirrors that folder
    package: str  # the name that `find_package` knows it by
    # The programs that write code during its build, and the folder of each one's own source.
    generators: Mapping[str, str] = field(default_factory=dict)
    # Folders that shape every file's command or generated code, and what they are.
    fixed_folders: Mapping[str, str] = field(default_factory=dict)
    # Whether a prefix gets every program and library that its CMake package promises.
    is_completed: bool = False

    @property
    def header_folders(self) -> tuple[str, str]:
        """Those that are installed as include/: the written headers, and the generated ones."""
        return f"src/{self.name}/include/", f"{self.build_folder}/include/"

    @property
    def package_folder(self) -> str:
        """In a prefix."""
        return f"lib/cmake/{self.name}"


LLVM = LlvmProject(
    "llvm",
    "build",
    "LLVM",
    generators=dict.fromkeys(("llvm-tblgen", "llvm-min-tblgen"), "llvm/utils/TableGen"),
    fixed_folders={
        "cmake/": "the shared CMake modules",
        "llvm/cmake/": "LLVM's CMake modules",
        **dict.fromkeys(
            ("llvm/include/llvm/TableGen/", "llvm/lib/TableGen/", "llvm/utils/TableGen/"),
            "llvm-tblgen",
        ),
    },
)
MLIR = LlvmProject(
    "mlir",
    "build/tools/mlir",
    "MLIR",
    generators={
        "mlir-tblgen": "mlir/tools/mlir-tblgen",
        "mlir-pdll": "mlir/lib/Tools/PDLL",
        "mlir-linalg-ods-yaml-gen": "mlir/tools/mlir-linalg-ods-gen",
        "mlir-src-sharder": "mlir/tools/mlir-src-sharder",
        "mlir-irdl-to-cpp": "mlir/lib/Target/IRDLToCpp",
    },
    fixed_folders={
        "mlir/cmake/": "MLIR's CMake modules",
        **dict.fromkeys(
            ("mlir/include/mlir/TableGen/", "mlir/lib/TableGen/", "mlir/tools/mlir-tblgen/"),
            "mlir-tblgen",
        ),
        "mlir/lib/Tools/mlir-tblgen/": "code that is part of mlir-tblgen",
    },
    is_completed=True,
)
LLD = LlvmProject(
    "lld", "build/tools/lld", "LLD", fixed_folders={"lld/cmake/": "lld's CMake modules"}
)

PROJECTS = (LLVM, MLIR, LLD)
GENERATORS = {name: folder for p in PROJECTS for name, folder in p.generators.items()}

_HEADER_SUFFIXES = (".def", ".gen", ".h", ".inc", ".td")


def installed_as(name: str) -> str | None:
    """Where a prefix has this file of the workspace, if it is a public header."""
    for folder in (folder for project in PROJECTS for folder in project.header_folders):
        if name.startswith(folder) and name.endswith(_HEADER_SUFFIXES):
            return f"include/{name.removeprefix(folder)}"
    return None
