"""The compiler of a toolchain on somebody else's prefix, which is fetched only once it is needed.

Such a prefix seldom has a clang. If it has one, that may be slow with assertions, or not set up.
"""

import dataclasses
from dataclasses import dataclass

import msgspec

from rocforge.bases.debian import packages
from rocforge.bases.debian.base import DebianBase
from rocforge.bases.installed import facts
from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain.source.compiler import ChosenCompiler


@dataclass(frozen=True)
class ProjectCompiler:
    identity: str
    of_host: tuple[str, str] | None = None  # for C and C++

    @classmethod
    def resolve(cls, forge: Forge, recipe: Recipe) -> "ProjectCompiler":
        if recipe.spec.compiler == "bundled":
            return cls(f"the bundled clang {recipes.load_bundled().spec.llvm}")
        chosen = ChosenCompiler.resolve(forge, recipe)
        if not chosen.of_host:
            raise UsageError(
                f"{recipe.path}: `compiler: {recipe.spec.compiler}` is for a build from source",
                "leave it out, or name a compiler of the host",
            )
        return cls(chosen.identity, (str(chosen.of_host.c), str(chosen.of_host.cxx)))

    def fetch(self, forge: Forge) -> None:
        if not self.of_host:
            packages.files(forge, DebianBase.resolve(forge, recipes.load_bundled()).packages)

    def record_in(self, toolchain: Toolchain) -> None:
        known = toolchain.manifest().prefix
        assert known
        toolchain.record(prefix=msgspec.structs.replace(known, host_compiler=self.of_host))


def with_compiler(forge: Forge, toolchain: Toolchain) -> Toolchain:
    """The same toolchain, ready to compile with."""
    known = toolchain.manifest().prefix
    if toolchain.borrowed or not known or known.host_compiler:
        return toolchain
    if known.cxx_library != facts.LIBSTDCXX:
        raise UsageError(
            f"the base was built with {known.cxx_library}, which the bundled clang does not use",
            "name a compiler that does as the recipe's `compiler`",
        )
    bundled = DebianBase.resolve(forge, recipes.load_bundled()).materialise(forge)
    return dataclasses.replace(toolchain, borrowed=bundled)
