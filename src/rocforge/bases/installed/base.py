"""A prefix as a base: copied or unpacked into the store, and never used where it lies."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.bases import type_ids
from rocforge.bases.base import Base, Changes, Facts, Origin, require_rebuildable
from rocforge.bases.installed import adopting, facts, folder, options, origin
from rocforge.bases.installed.folder import Survey
from rocforge.bases.prefix import Toolchain
from rocforge.core import host
from rocforge.core.redaction import redact
from rocforge.core.steps import Step
from rocforge.inputs import sources
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources import archive
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind

_LOGIC_VERSION = 1
# lld takes headers from libunwind and, since 23, LLVM takes some from libc.
_FOLDERS = ("cmake", "libc", "libunwind", "lld", "llvm", "mlir", "polly", "third-party")


@dataclass(frozen=True)
class InstalledBase:
    recipe: Recipe
    identity: str  # the archive's sha256, or a digest of the folder
    survey: Survey | None  # of the folder
    compiler: Base | None  # whose clang compiles an overlay. None without a source

    @classmethod
    def resolve(cls, forge: Forge, recipe: Recipe, compiler: Base | None) -> "InstalledBase":
        assert recipe.spec.base
        if not recipe.spec.base.path:
            return cls(recipe, recipe.spec.base.sha256, None, compiler)
        survey = folder.survey(forge.store, Path(recipe.spec.base.path))
        return cls(recipe, survey.identity, survey, compiler)

    @property
    def entry(self) -> Entry:
        return Entry(Kind.BASES, key_of(_LOGIC_VERSION, self.identity, adopting.lit_version()))

    @property
    def packages(self) -> Sequence[Package]:
        return self.compiler.packages if self.compiler else []

    @property
    def facts(self) -> Facts:
        return Facts({}, _FOLDERS)  # its options can only be read once it is unpacked

    def fetch(self, forge: Forge) -> None:
        if not (self.survey or forge.store.has(*self.entry)):
            self._download(forge)

    def materialise(self, forge: Forge) -> Toolchain:
        def make(prefix: Path) -> None:
            if self.survey:
                host.require_disk(prefix, sum(stamp[0] for _, stamp in self.survey.files.values()))
                with forge.step("Copy the base"):
                    self.survey.copy_to(prefix)
            else:
                tarball = self._download(forge)
                with forge.step("Unpack the base") as step, forge.store.scratch() as scratch:
                    self._unpack(step, tarball, scratch, prefix)
            with forge.step("Make the base relocatable") as step:
                adopting.adopt(step, prefix, self.identity, name_of(self.recipe))
            trees.seal(prefix)

        return Toolchain(forge.store.ensure(*self.entry, make))

    def origin(self, forge: Forge, patched: PatchedSource, pristine: Path) -> Origin:
        base = self.materialise(forge)
        changes = self.builders_changes(forge, patched)
        built_with = options.of(base, self.recipe.spec.projects)
        require_rebuildable(self.recipe.spec.projects)
        assert self.compiler

        def make(supplement: Path) -> None:
            trees.vacate(supplement / options.ITTAPI_FILE).write_text('#error "needs ittapi"\n')

        supplement = Entry(Kind.BASELINES, key_of(_LOGIC_VERSION, options.ITTAPI_FILE))
        return Origin(
            distributed=type_ids.changes(forge.store, pristine, base.prefix),
            patched=changes,
            options=built_with,
            supplement=forge.store.ensure(*supplement, make),
            entries=[supplement],
            compiler=self.compiler.materialise(forge),
            lacking_tools=facts.lacking_tools(base, self.recipe.spec),
            has_outsiders=True,
            is_inferred=True,
        )

    def builders_changes(self, forge: Forge, patched: PatchedSource) -> Changes:
        pristine = sources.unpack(forge, patched.source, _FOLDERS)
        base = self.materialise(forge)
        return origin.builders_changes(forge, self.recipe, base, patched, pristine)

    def is_enough(self, forge: Forge, patched: PatchedSource) -> bool:
        """Whether it is already what an overlay would make of it. Refuses another source."""
        theirs, ours = self.builders_changes(forge, patched), patched.changes
        if facts.lacking_tools(self.materialise(forge), self.recipe.spec):
            return False
        pairs = ((theirs.get(name), ours.get(name)) for name in {*theirs, *ours})
        return all(one and other and trees.is_same(one, other) for one, other in pairs)

    def adapt_exports(self, text: str) -> str:
        return adopting.adapt_exports(text)

    def _download(self, forge: Forge) -> Path:
        assert self.recipe.spec.base
        place = SourceSpec(url=self.recipe.spec.base.url, sha256=self.identity)
        return sources.fetch(forge, [place], what="the base").location

    def _unpack(self, step: Step, tarball: Path, scratch: Path, prefix: Path) -> None:
        """The prefix may be the archive's root, or lie some folders down."""
        archive.unpack_whole(step, tarball, scratch)
        root = scratch
        while not (root / folder.CONFIG).exists():
            folders = [path for path in root.iterdir() if path.is_dir() and not path.is_symlink()]
            if len(folders) != 1:
                break
            root = folders[0]
        folder.require_prefix(root, name_of(self.recipe))
        for child in root.iterdir():
            shutil.move(child, prefix)


def name_of(recipe: Recipe) -> str:
    assert recipe.spec.base
    return recipe.spec.base.path or redact(recipe.spec.base.url)
