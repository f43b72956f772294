"""Debian's prebuilt LLVM, unpacked into a prefix that works from any folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.bases.base import Facts, Origin
from rocforge.bases.debian import deb, facts, packages, relocate, supplement
from rocforge.bases.manifest import DebianSection
from rocforge.bases.prefix import Toolchain
from rocforge.core import host, process
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind

_LOGIC_VERSION = 2
_DISK_BYTES = 3_000_000_000  # for the base and an overlay on it


@dataclass(frozen=True)
class DebianBase:
    llvm: str
    major: str
    packages: Sequence[Package]
    recipe: Recipe = field(compare=False)  # whose lock also has the supplement

    @classmethod
    def resolve(cls, forge: Forge, recipe: Recipe, may_fetch: bool = True) -> "DebianBase":
        selected = packages.select(forge, recipe, may_fetch=may_fetch)
        return cls(recipe.spec.llvm, recipe.spec.major, selected, recipe)

    @property
    def entry(self) -> Entry:
        return _entry(self.packages)

    @property
    def facts(self) -> Facts:
        return facts.of(self.major)

    def fetch(self, forge: Forge) -> None:
        supplement.ensure(forge, self.recipe, self.packages)

    def origin(self, forge: Forge, patched: PatchedSource, pristine: Path) -> Origin:
        folder = supplement.ensure(forge, self.recipe, self.packages)
        return Origin(
            distributed=supplement.changes(forge, folder, pristine),
            supplement=folder,
            entries=[Entry(Kind.BASELINES, folder.name)],
        )

    def adapt_exports(self, text: str) -> str:
        return relocate.adapt_exports(text)

    def materialise(self, forge: Forge) -> Toolchain:
        def make(prefix: Path) -> None:
            host.require_disk(prefix, _DISK_BYTES)
            with forge.store.scratch() as root:
                _install(forge, "the base", self.major, self.packages, root, prefix)
                relocate.adapt_for_building(root, prefix)
            section = DebianSection(self.entry.key, list(self.packages))
            Toolchain(prefix).record(llvm=self.llvm, base=section)
            trees.seal(prefix)

        return Toolchain(forge.store.ensure(*self.entry, make))


def emulator_tools(forge: Forge, recipe: Recipe) -> Toolchain:
    """Just llvm-objdump, clang and lld: about 90 MB of the base's 260."""
    major = recipe.spec.major
    needed = {name + major for name in ("libllvm", "llvm-", "clang-", "libclang-cpp", "lld-")}
    unneeded = set(packages.llvm_names(major)).union(*packages.GCC.values()) - needed
    selected = packages.select(forge, recipe, without=unneeded)

    def make(prefix: Path) -> None:
        with forge.store.scratch() as root:
            _install(forge, "the emulator's tools", major, selected, root, prefix)

    return Toolchain(forge.store.ensure(*_entry(selected), make))


def unpack(forge: Forge, title: str, selected: Sequence[Package], root: Path) -> None:
    files = packages.files(forge, selected)
    with forge.step(title, total=len(files)) as step:

        def extract(file: Path) -> None:
            deb.extract(step, file, root)
            step.advance()

        process.in_parallel(extract, files, forge.settings.jobs)


def _install(
    forge: Forge, what: str, major: str, selected: Sequence[Package], root: Path, prefix: Path
) -> None:
    unpack(forge, f"Unpack {what}", selected, root)
    with forge.step(f"Make {what} relocatable") as step:
        relocate.into_prefix(step, root, major, prefix)


def _entry(selected: Sequence[Package]) -> Entry:
    return Entry(Kind.BASES, key_of(_LOGIC_VERSION, sorted(p.sha256 for p in selected)))
