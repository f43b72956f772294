"""The folder in which an overlay's commands run. It holds only links to stored files.

src/         the source, switched between the base's and the patched one
build/       what CMake and the generators wrote, as far as it is needed
base/        the base's prefix, and supplement/ for what the base lacks
compiler/    the prefix whose clang compiles, unless that is the base
generators/  the programs that write code
headers/     precompiled headers, the only thing here that is worth keeping
"""

import contextlib
import json
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from rocforge.bases.base import ROOT, Changes, Origin
from rocforge.bases.prefix import Toolchain
from rocforge.core import host
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain.overlay.graph import CMAKE, PYTHON
from rocforge.toolchain.overlay.projects import GENERATORS


class Workspace:
    """`identity` is a key for the base, its source and the host. `plain` is a link to `root`."""

    def __init__(
        self,
        forge: Forge,
        identity: str,
        root: Path,
        plain: Path,
        base: Toolchain,
        origin: Origin,
        pristine: Path,
    ) -> None:
        self.forge = forge
        self.identity = identity
        self.root = root
        self.plain = plain
        self.base = base
        self.origin = origin
        self.compiler = origin.compiler or base
        self.compiler_link = "compiler" if origin.compiler else "base"
        self.pristine = pristine

    def check_out(self, changes: Changes) -> None:
        """Makes src/ the pristine source with these changes, and empties build/."""
        source, journal = self.root / "src", self.root / "changed.json"
        # A damaged source is unpacked again, and the links here would still lead to the old files.
        made = (self.pristine / "llvm").stat().st_ctime_ns
        then, earlier = json.loads(journal.read_bytes()) if journal.exists() else (None, [])
        if then != made or not source.exists():
            journal.unlink(missing_ok=True)
            self._remove("src")
            trees.clone(self.pristine, source)
        names = sorted({*earlier, *changes})
        trees.write_whole(journal, json.dumps([made, names]).encode())
        for name in names:
            target, wanted = trees.vacate(source / name), changes.get(name, self.pristine / name)
            if wanted and (wanted.is_file() or wanted.is_symlink()):
                trees.share(wanted, target)
        trees.write_whole(journal, json.dumps([made, sorted(changes)]).encode())
        self._remove("build")

    def place(self, file: Path, name: str) -> Path:
        """Links a stored file into the workspace."""
        trees.share(file, target := trees.vacate(self.root / name))
        return target

    def prebuilt(self, name: str) -> Path | None:
        """A file of the base, or else of its supplement."""
        places = (self.base.prefix / name, self.root / "supplement" / name)
        return next((path for path in places if path.exists()), None)

    def use_generators(self, others: Mapping[str, Path]) -> None:
        """Points generators/ at these programs, and for the rest at the base's."""
        for name in GENERATORS:
            # Few bases have the smaller llvm-tblgen, which is only a part of the whole one.
            usual = self.base.tool(name.replace("-min-", "-"))
            trees.vacate(self.root / "generators" / name).symlink_to(others.get(name, usual))

    def expand(self, text: str) -> str:
        """Fills in the paths that a graph leaves open."""
        for name, path in ((CMAKE, host.cmake()), (PYTHON, sys.executable)):
            text = text.replace(name, f'"{path}"')
        return text.replace(ROOT, str(self.plain))

    def _remove(self, name: str) -> None:
        if (self.root / name).exists():
            trees.discard(self.root / name)


@contextlib.contextmanager
def opened(
    forge: Forge, identity: str, base: Toolchain, origin: Origin, pristine: Path
) -> Iterator[Workspace]:
    """The workspace for this base, locked."""
    key = key_of(identity, forge.store.root)  # a precompiled header holds its own path
    with (
        forge.store.lock(Kind.WORK, key),
        tempfile.TemporaryDirectory(prefix="rocforge-") as folder,
    ):
        root, plain = forge.store.folder(Kind.WORK, key), Path(folder, "root")
        plain.symlink_to(root)  # CMake's commands are for a shell, and break on a space
        compiler = origin.compiler and origin.compiler.prefix
        links = {"base": base.prefix, "supplement": origin.supplement, "compiler": compiler}
        for name, target in links.items():
            if target:
                trees.vacate(root / name).symlink_to(target)
        yield Workspace(forge, identity, root, plain, base, origin, pristine)
