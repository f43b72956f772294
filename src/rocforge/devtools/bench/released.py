"""The first release, which the benchmark compares today's code with."""

from pathlib import Path

from rocforge.core import bundled, process
from rocforge.store.forge import Forge

NAME = "release 0.1.0"
_COMMIT = "35437af"


def unpack(forge: Forge, folder: Path) -> Path | None:
    """Its files, in a new folder within this one. None unless git's history has them."""
    archive, tree = folder / "released.tar", folder / "released"
    command: process.Argv = ["git", "-C", bundled.ROOT, "archive", "-o", archive, _COMMIT]
    if not bundled.CHECKOUT or process.run(command, check=False).exit_code:
        forge.reporter.note(f"No git history has {NAME}, so it is left out")
        return None
    tree.mkdir()
    process.run(["tar", "-xf", archive], cwd=tree)
    return tree
