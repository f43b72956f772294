"""What an overlay cannot honour. Each case is refused, as a wrong compiler is worse than none."""

from collections.abc import Sequence

from rocforge.bases.base import cannot_overlay
from rocforge.inputs.patches.patch import Patch
from rocforge.inputs.patches.stack import touched_files

_FIXED_FOLDERS = {
    "mlir/cmake/": "MLIR's CMake modules",
    "mlir/include/mlir/TableGen/": "mlir-tblgen",
    "mlir/lib/TableGen/": "mlir-tblgen",
    "mlir/tools/mlir-tblgen/": "mlir-tblgen",
}


def check(patches: Sequence[Patch], base_patches: Sequence[Patch] = ()) -> None:
    """Refuses patches that are out of reach. The base may have any, if the overlay has it too."""
    shared = {patch.sha256 for patch in patches} & {patch.sha256 for patch in base_patches}
    for patch in (*patches, *base_patches):
        if patch.sha256 not in shared:
            _check_files(patch)


def _check_files(patch: Patch) -> None:
    for name in touched_files(patch):
        if not name.startswith("mlir/"):
            raise cannot_overlay(f"the patch {patch.name} changes {name}, which is outside mlir/")
        for folder, what in _FIXED_FOLDERS.items():
            if name.startswith(folder):
                raise cannot_overlay(f"the patch {patch.name} changes {what} ({name})")
