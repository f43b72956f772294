"""Makes the chosen precompiled headers, and keeps them in the workspace for later edits."""

import threading
from collections.abc import Mapping
from pathlib import Path

import msgspec

from rocforge.core.cmake import CLANG_ENVIRONMENT
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.toolchain.overlay import pch
from rocforge.toolchain.overlay.pch import Header, Unit
from rocforge.toolchain.overlay.tree import Tree

# A header's key vouches for it, where clang would go by modification times.
_TRUST = ["-Xclang", "-fno-validate-pch"]


class Precompiled:
    def __init__(self, tree: Tree, step: Step, units: Mapping[str, Unit]) -> None:
        self._tree = tree
        self._step = step
        self._root = root = tree.work.root
        files = {file for unit in units.values() for file in unit.reads}
        self._sizes = {file: (root / file).stat().st_size for file in files}
        # One that was made for an earlier tree serves as long as nothing in it has changed.
        kept = {
            record.with_suffix(".pch"): msgspec.json.decode(record.read_bytes(), type=Header)
            for record in sorted(root.glob("headers/*.json"))
        }
        usable = [h for path, h in kept.items() if path == self._path(h) and path.exists()]
        bare = {n: u for n, u in units.items() if not any(h.fits(u, root) for h in usable)}
        self._headers = [*usable, *pch.choose(bare, self._sizes, root)]
        self._locks = {header: threading.Lock() for header in self._headers}
        self._broken: set[Header] = set()

    def cost_of(self, unit: Unit) -> int:
        """Code that must be turned into instructions counts far more than declarations do."""
        is_code = (".cpp", ".cpp.inc")
        return sum(self._sizes[f] * (10 if f.endswith(is_code) else 1) for f in unit.reads)

    def flags_for(self, unit: Unit) -> list[str]:
        """The options that use the largest header that fits, made by the first file to want it."""
        largest_first = sorted(self._headers, key=lambda header: -len(header.reads))
        made = (self._make(header) for header in largest_first if header.fits(unit, self._root))
        return next(filter(None, made), [])

    def _path(self, header: Header) -> Path:
        changes = self._tree.changes_in(header.reads)
        return self._root / "headers" / f"{key_of(msgspec.to_builtins(header), changes)}.pch"

    def _make(self, header: Header) -> list[str]:
        path = self._path(header)
        with self._locks.setdefault(header, threading.Lock()):
            if not path.exists() and header not in self._broken and not self._compile(header, path):
                self._broken.add(header)
        return ["-include-pch", str(path), *_TRUST] if path.exists() else []

    def _compile(self, header: Header, path: Path) -> bool:
        use_parent = self._make(header.parent) if header.parent else []
        if header.parent and not use_parent:
            return False
        source, unfinished = trees.vacate(path.with_suffix(".h")), path.with_suffix(".tmp")
        source.write_text(header.text(self._root))
        flags = [*header.flags, *use_parent, "-fpch-instantiate-templates", "-xc++-header"]
        result = self._step.run(
            [*flags, "-o", unfinished, "-c", source.relative_to(self._root)],
            cwd=self._root,
            env=CLANG_ENVIRONMENT,
            check=False,
        )
        if not result.exit_code:
            trees.write_whole(path.with_suffix(".json"), msgspec.json.encode(header))
            unfinished.rename(path)
        return not result.exit_code
