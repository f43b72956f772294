"""Works out a lock from what the mirror lists today."""

import re

from rocforge.bases.debian import packages
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.lock import Lock, Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import downloads, mirror
from rocforge.inputs.sources.apt import Apt, Stanza, private_apt
from rocforge.store.forge import Forge

# Every host has these, and they must be the host's own. Of the rest, only libraries are needed.
_LEFT_TO_THE_HOST = re.compile(
    r"(?!lib|zlib).*|.*-dev|libc6|libgcc-s1|libstdc\+\+6|libclang1-.*|libsasl2-modules.*"
)


def update(forge: Forge, recipe: Recipe) -> None:
    if not (recipe.spec.base and recipe.spec.base.apt):
        raise UsageError(f"the recipe {recipe.name} has no base from Debian, so nothing to lock")
    downloads.require_online(forge, "a new lock")
    base, release = recipe.spec.base.apt, recipe.spec.llvm
    suites, tarballs = {}, set[str]()
    for suite in mirror.SUITES:
        both = [suite, f"{suite}-security"]
        with forge.step(f"Read the package lists of {suite}") as step:
            with private_apt(forge, step, "deb", both) as apt:
                if found := _packages(apt, recipe):
                    suites[suite] = found
            with private_apt(forge, step, "deb-src", both) as apt:
                listed = apt.tarballs(base)
                tarballs |= {sha for v, sha in listed if packages.release_of(v) == release}
    if not suites or len(tarballs) != 1:
        raise UsageError(
            f"Debian has no build of {base} at LLVM {release}", "check the recipe's llvm and base"
        )
    lock.save(recipe, Lock(lock.FORMAT, base, release, tarballs.pop(), suites))


def _packages(apt: Apt, recipe: Recipe) -> list[Package]:
    """LLVM's packages and the libraries that they load; nothing if the suite lacks any."""
    names = packages.llvm_names(recipe.spec.major)
    builds = [
        s for s in apt.packages(names) if packages.release_of(s["Version"]) == recipe.spec.llvm
    ]
    chosen = {s["Package"]: s for s in builds if s["Version"] == builds[0]["Version"]}
    if len(chosen) != len(names):
        return []
    while needed := {name for s in chosen.values() for name in _libraries(s)} - chosen.keys():
        chosen |= {name: _steadiest(apt, name) for name in needed}
    chosen |= {name: _steadiest(apt, name) for name in packages.HIP}
    return [packages.package_of(chosen[name]) for name in sorted(chosen)]


def _libraries(stanza: Stanza) -> list[str]:
    names = re.findall(r"(?:^|, )([a-z0-9+.-]+)", stanza.get("Depends", ""))
    return [name for name in names if not _LEFT_TO_THE_HOST.fullmatch(name)]


def _steadiest(apt: Apt, name: str) -> Stanza:
    """The suite's own copy where there is one: security updates replace each other too often."""
    return min(apt.packages([name]), key=lambda stanza: "/updates/" in stanza["Filename"])
