"""A recipe, resolved once: every key, link and step of its build.

`resolve` is the only part that may reach the network, and it builds nothing.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rocforge.bases import own_build
from rocforge.bases.base import Base, cannot_overlay
from rocforge.bases.debian import facts
from rocforge.bases.debian.base import DebianBase
from rocforge.bases.installed.base import InstalledBase, name_of
from rocforge.bases.own_build import OwnBuild
from rocforge.bases.prefix import Toolchain
from rocforge.core import host
from rocforge.core.errors import UsageError
from rocforge.inputs import patches, recipes
from rocforge.inputs.patches import errata
from rocforge.inputs.patches.stack import Stack
from rocforge.inputs.recipes import options
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources.source import pinned_identity
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest, key_of, tree_digest
from rocforge.store.kinds import Entry, Kind
from rocforge.store.store import Store
from rocforge.toolchain import links
from rocforge.toolchain.borrowing import ProjectCompiler
from rocforge.toolchain.layers import c_api
from rocforge.toolchain.layers.bindings import PythonLayer
from rocforge.toolchain.layers.rocm import RocmLayer
from rocforge.toolchain.overlay import limits
from rocforge.toolchain.overlay.debug_request import DebugRequest
from rocforge.toolchain.projects import dialect
from rocforge.toolchain.source.builder import SourceBuild

if TYPE_CHECKING:
    from rocforge.store.cache.client import Cache

_OVERLAY_LOGIC_VERSION = 3


@dataclass(frozen=True)
class Binaries:
    """LLVM's patched binaries, before any layer: an overlay on a base, or a source build.

    A prefix with no source is taken as it is.
    """

    stack: Stack
    start: Base | SourceBuild
    debug: DebugRequest = field(default_factory=DebugRequest)

    @property
    def compiler(self) -> Base | None:
        """The base whose clang compiles them, if that is another one."""
        if isinstance(self.start, SourceBuild):
            return self.start.compiler.base
        return self.start.compiler if isinstance(self.start, OwnBuild | InstalledBase) else None

    @property
    def settings(self) -> dict[str, object]:
        """What shapes them, apart from the source and the patches."""
        if isinstance(self.start, SourceBuild):
            return self.start.settings
        compiler = self.compiler
        dropped = self.start.dropped_projects if isinstance(self.start, OwnBuild) else []
        return {
            **({"dropped_projects": dropped} if dropped else {}),
            **({"compiler": compiler.entry.key} if compiler else {}),
            "overlay_logic": _OVERLAY_LOGIC_VERSION,
            "base": self.start.entry.key,
            **({} if self.start.facts.has_sysroot else {"c_library": host.c_library()}),
        }

    @functools.cached_property
    def inputs(self) -> dict[str, object]:
        inputs = {**self.settings, **self.stack.inputs(), **self.debug.inputs()}
        if isinstance(self.start, InstalledBase):  # they decide which missing tools are built
            inputs["projects"] = sorted(self.start.recipe.spec.projects)
        return inputs

    @property
    def entry(self) -> Entry:
        if isinstance(self.start, InstalledBase) and not self.stack.specs:
            return self.start.entry
        kind = Kind.BUILDS if isinstance(self.start, SourceBuild) else Kind.OVERLAYS
        return Entry(kind, key_of(self.inputs))


@dataclass(frozen=True)
class Stage:
    """A step of a build, as `--dry` shows it."""

    what: str
    is_stored: bool = False


@dataclass(frozen=True)
class BuildPlan:
    recipe: Recipe
    binaries: Binaries
    rocm: RocmLayer
    python: PythonLayer | None
    compiler: ProjectCompiler | None = None  # on a prefix, which has none of its own

    @functools.cached_property
    def inputs(self) -> dict[str, object]:
        """All that shapes the toolchain, by name. Its key is made of these."""
        return {
            **self.binaries.inputs,
            "c_library": host.c_library(),  # the layers and all projects are compiled against it
            **({"project_compiler": self.compiler.identity} if self.compiler else {}),
            "c_api": c_api.LOGIC_VERSION,
            "python": self.python and self.python.inputs(),
            "rocm": self.rocm.inputs(),
            "probes": _probe_digests(self.binaries.stack),
        }

    @property
    def toolchain(self) -> Entry:
        return Entry(Kind.TOOLCHAINS, key_of(self.inputs))

    @property
    def packages(self) -> list[Package]:
        """All that the build takes from Debian."""
        return list(dict.fromkeys([*self.binaries.start.packages, *self.rocm.packages]))

    def project(
        self,
        store: Store,
        source: Path = links.TDM,
        defines: Mapping[str, str] | None = None,
        cache: "Cache | None" = None,
    ) -> Entry:
        """The entry of an MLIR project that is built against this toolchain."""
        toolchain = Toolchain(store.path(*self.toolchain))
        return dialect.entry(store, toolchain, source, defines, cache)

    def entries(
        self, store: Store, source: Path = links.TDM, cache: "Cache | None" = None
    ) -> list[Entry]:
        """Those that a shared cache carries, from the base up to the project."""
        start = self.binaries.start
        below = [self.binaries.compiler, None if isinstance(start, SourceBuild) else start]
        binaries = dict.fromkeys([*(base.entry for base in below if base), self.binaries.entry])
        return [*binaries, self.toolchain, self.project(store, source, {}, cache)]

    def link_to(self, entry: Entry, source: Path = links.TDM) -> Entry | None:
        """The link that is to lead to one of `entries`, if it has one."""
        if entry.kind == Kind.DIALECTS:
            return links.to_project(self.recipe, source)
        return links.to_toolchain(self.recipe) if entry == self.toolchain else None

    def stages(self, store: Store) -> list[Stage]:
        is_complete = store.has(*self.toolchain)
        has_binaries = is_complete or store.has(*self.binaries.entry)
        files = [package.sha256 for package in self.packages]
        files += [spec.sha256 for spec in self.binaries.stack.specs[:1]]
        if (base := self.recipe.spec.base) and base.url:
            files.append(base.sha256)
        has_inputs = has_binaries or all(store.path(Kind.DOWNLOADS, f).exists() for f in files)
        return list(map(Stage, steps_of(self.recipe), (has_inputs, has_binaries, is_complete)))


def resolve(forge: Forge, recipe: Recipe, may_fetch: bool = True) -> BuildPlan:
    """Settles the recipe's packages, commit and HIP, or refuses it.

    Without `may_fetch`, it raises `UnavailableError` where the store alone cannot tell.
    """
    python = PythonLayer.resolve(recipe)
    binaries = resolve_binaries(forge, recipe, may_fetch)
    rocm = RocmLayer.resolve(forge, recipe, may_fetch)
    is_on_prefix = isinstance(binaries.start, InstalledBase)
    compiler = ProjectCompiler.resolve(forge, recipe) if is_on_prefix else None
    return BuildPlan(recipe, binaries, rocm, python, compiler)


def portable_key(recipe: Recipe) -> str:
    """Covers what `resolve` reads besides the host, which in a container is another.

    Empty if the recipe names something that can change by itself, such as a branch.
    """
    spec, listed = recipe.spec, patches.load(recipe)
    if not (pinned_identity(spec.source) and spec.base and spec.base.apt):
        return ""
    stack = Stack(spec.source, pinned_identity(spec.source), listed, errata.load(recipe, listed))
    return key_of(
        msgspec.to_builtins(spec),
        recipe.lock_path.exists() and file_digest(recipe.lock_path),
        stack.inputs(),
        _probe_digests(stack),
    )


def mode_of(recipe: Recipe) -> str:
    """How the recipe's binaries come about, and why."""
    base = recipe.spec.base
    if not base:
        return "a build from source, as there is no base"
    if base.is_prefix:
        made = "an overlay on" if recipe.spec.source else "a copy of"
        return f"{made} the prefix {name_of(recipe)}, which {recipe.name} names as its base"
    below = f"Debian's {base.apt}" if base.apt else f"the source build of {Path(base.recipe).stem}"
    return f"an overlay on {below}, which {recipe.name} names as its base"


def steps_of(recipe: Recipe) -> list[str]:
    layers = "the ROCm layer and the bindings" if recipe.spec.python else "the ROCm layer"
    if not recipe.spec.source:
        return [
            "get the prefix and the packages that the build takes",
            f"make {mode_of(recipe)}",
            f"add {layers}, and run the probes",
        ]
    return [
        f"get the source ({recipe.spec.source[0]}) and the packages that the build takes",
        f"apply {len(patches.load(recipe))} patches, and make {mode_of(recipe)}",
        f"add {layers}, and run the probes",
    ]


def resolve_binaries(forge: Forge, recipe: Recipe, may_fetch: bool = True) -> Binaries:
    """Whatever can be refused is refused before anything is downloaded."""
    spec, listed = recipe.spec, patches.load(recipe)
    fixes = errata.load(recipe, listed)

    def stack(specs: Sequence[SourceSpec], folders: Sequence[str]) -> Stack:
        return Stack.resolve(forge, specs, listed, fixes, folders, may_fetch)

    if not spec.base:
        if spec.debug:
            raise UsageError(
                f"{recipe.path}: debug is for an overlay, and this is a build from source",
                "use `assertions` and `build_type`, or overlay it: `base: {recipe: NAME}`",
            )
        build = SourceBuild.resolve(forge, recipe, may_fetch)
        return Binaries(stack(spec.source, options.needed_folders(spec)), build)

    debug = DebugRequest.of(spec.debug, listed, forge.store.path(*links.to_toolchain(recipe)))
    if spec.base.apt:
        specs = facts.usable_sources(recipe)
        limits.check(listed)
        base = DebianBase.resolve(forge, recipe, may_fetch)
        return Binaries(stack(specs, base.facts.folders), base, debug)

    def bundled_clang() -> Base:
        return DebianBase.resolve(forge, recipes.load_bundled(), may_fetch)

    if spec.base.is_prefix:
        if not spec.source:
            if spec.python:
                raise UsageError(
                    f"{recipe.path}: the Python bindings are built from source, and there is none",
                    "add the source that the base was built from, or remove `python: true`",
                )
            return Binaries(Stack((), "", (), fixes), InstalledBase.resolve(forge, recipe, None))
        limits.check_on_prefix(listed)
        installed = InstalledBase.resolve(forge, recipe, bundled_clang())
        return Binaries(stack(spec.source, installed.facts.folders), installed, debug)

    pinned = recipes.load(spec.base.recipe, from_source=True, project=recipe.project)
    own_build.require_fit(recipe, pinned)
    limits.check(listed, patches.load(pinned))
    below = resolve_binaries(forge, pinned, may_fetch)
    ours = stack(spec.source, below.stack.folders)
    if ours.identity != below.stack.identity:
        raise cannot_overlay(f"{spec.source[0]} is not the source of {pinned.name}")
    own = OwnBuild(pinned, below.entry, bundled_clang(), below.stack, spec.projects)
    return Binaries(ours, own, debug)


def _probe_digests(stack: Stack) -> list[str]:
    return [tree_digest(patch.probes) for patch in (*stack.patches, *stack.errata) if patch.probes]
