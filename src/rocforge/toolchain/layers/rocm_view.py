"""Gives MLIR a ROCM_PATH that it can compile with, and hides nothing of the user's ROCm."""

import filecmp
from collections.abc import Mapping
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core import hip
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.store.write_errors import ReadOnlyError
from rocforge.toolchain.layers.toolkit import BITCODE, LINKER


def rocm_path(forge: Forge, toolchain: Toolchain) -> Path:
    """The toolkit if the user has set no ROCM_PATH, and theirs if this LLVM can use it.

    Otherwise it is a view of theirs: a folder of links, in which only the device libraries and
    the linker are the toolkit's. HIP is still found there, by rocforge and by other programs.
    """
    users = hip.users_rocm_path(forge.settings)
    if not users:
        return toolchain.toolkit
    if not users.is_dir() or _serves(users, toolchain.toolkit):
        return users
    replaced = {Path(name): toolchain.toolkit / name for name in (BITCODE, LINKER)}
    replaced[Path(hip.VIEW_ORIGIN)] = users
    # A later ROCm in the same folder may have other files.
    names = [sorted(map(str, users.glob(pattern))) for pattern in ("*", "llvm/*", "llvm/bin/*")]
    key = key_of(users, names, toolchain.toolkit)
    try:
        return forge.store.ensure(Kind.ROCM_VIEWS, key, lambda view: _link(view, users, replaced))
    except ReadOnlyError:
        forge.reporter.warn(
            f"ROCM_PATH stays {users}, as the store is read-only. To compile kernels, "
            'pass --gpu-module-to-binary="toolkit=$ROCFORGE_TOOLKIT"'
        )
        return users


def _serves(root: Path, toolkit: Path) -> bool:
    """Whether `root` has a linker and the toolkit's very libraries, where MLIR looks for them."""
    names = [file.name for file in (toolkit / BITCODE).glob("*.bc")]
    same, _, _ = filecmp.cmpfiles(root / BITCODE, toolkit / BITCODE, names)
    return len(same) == len(names) and (root / LINKER).exists()


def _link(view: Path, original: Path, replaced: Mapping[Path, Path]) -> None:
    """Fills `view` with links to what `original` holds, apart from the `replaced` paths."""
    view.mkdir(exist_ok=True)
    for name in {path.parts[0] for path in replaced}:
        below = {p.relative_to(name): to for p, to in replaced.items() if p.parts[0] == name}
        if target := below.get(Path()):
            (view / name).symlink_to(target)
        else:
            _link(view / name, original / name, below)
    for entry in original.glob("*"):
        if not any(path.parts[0] == entry.name for path in replaced):
            (view / entry.name).symlink_to(entry)
