"""The base: Debian's prebuilt LLVM, unpacked into a prefix that works from any folder."""

import functools
from collections.abc import Sequence
from pathlib import Path

import msgspec

from rocforge import host, process
from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.recipes.lock import Package
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.toolchain import Toolchain
from rocforge.toolchain.base import packages, relocate

_LOGIC_VERSION = 1
_DISK_BYTES = 3_000_000_000  # for the base and an overlay on it


def key(selected: Sequence[Package]) -> str:
    return key_of(_LOGIC_VERSION, sorted(package.sha256 for package in _without_hip(selected)))


def ensure(forge: Forge, recipe: Recipe, selected: Sequence[Package]) -> Toolchain:
    selected = _without_hip(selected)

    def make(prefix: Path) -> None:
        host.require_disk(prefix, _DISK_BYTES)
        _install(forge, "the base", recipe, selected, prefix)
        relocate.adapt_for_building(prefix)
        Toolchain(prefix).record(
            llvm=recipe.spec.llvm,
            base={"key": key(selected), "packages": msgspec.to_builtins(selected)},
        )
        trees.seal(prefix)

    return Toolchain(forge.store.ensure("bases", key(selected), make))


def disassembler(forge: Forge, recipe: Recipe) -> Path:
    """An llvm-objdump: the toolchain's if it is built, or else one from a third of the base."""
    built = Toolchain(forge.store.path("prefix", recipe.link_name)).tool("llvm-objdump")
    if built.exists():
        return built
    if not (recipe.spec.base and recipe.spec.base.apt):
        raise UsageError(
            f"the recipe {recipe.name} has no packages to take a disassembler from",
            f"run `rocforge build-llvm --recipe {recipe.reference}` first",
        )
    major = recipe.spec.major
    unneeded = {*packages.HIP, *packages.llvm_names(major)} - {f"libllvm{major}", f"llvm-{major}"}
    selected = packages.select(forge, recipe, without=unneeded)
    make = functools.partial(_install, forge, "the disassembler", recipe, selected)
    return Toolchain(forge.store.ensure("bases", key(selected), make)).tool("llvm-objdump")


def unpack(forge: Forge, title: str, selected: Sequence[Package], root: Path) -> None:
    files = packages.files(forge, selected)
    with forge.step(title, total=len(files)) as step:

        def extract(file: Path) -> None:
            step.run(["dpkg-deb", "--extract", file, root])
            step.advance()

        process.in_parallel(extract, files, forge.settings.jobs)


def _install(
    forge: Forge, what: str, recipe: Recipe, selected: Sequence[Package], prefix: Path
) -> None:
    with forge.store.scratch() as root:
        unpack(forge, f"Unpack {what}", selected, root)
        with forge.step(f"Make {what} relocatable") as step:
            relocate.into_prefix(step, root, recipe.spec.major, prefix)


def _without_hip(selected: Sequence[Package]) -> list[Package]:
    return [package for package in selected if package.name not in packages.HIP]
