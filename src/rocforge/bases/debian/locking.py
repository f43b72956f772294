"""Works out a lock from what the mirror lists today.

`python -m rocforge.bases.debian.locking SUITE NAME...` prints a plain list of packages.
"""

import re
import sys
from collections.abc import Sequence

from rocforge.bases.debian import packages, supplement
from rocforge.core.errors import RocforgeError, UsageError
from rocforge.core.settings import Settings
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.lock import Lock, Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import debian_tarball, downloads, mirror
from rocforge.inputs.sources.apt import Apt, Stanza, private_apt
from rocforge.store.forge import Forge

# Every host has these, and they must be the host's own. Of the rest, only libraries are needed.
_LEFT_TO_THE_HOST = re.compile(
    r"(?!lib|zlib).*|.*-dev|libc6|libgcc-s1|libstdc\+\+6|libclang1-.*|libsasl2-modules.*"
)


def update(forge: Forge, recipe: Recipe) -> None:
    spec = recipe.spec
    base = spec.base.apt if spec.base else ""
    tarballs = [source for source in spec.source if source.apt]
    if not (base or tarballs):
        raise UsageError(f"the recipe {recipe.name} takes nothing from Debian, so nothing to lock")
    downloads.require_online(forge, "a new lock")
    new = _of_base(forge, recipe, base) if base else Lock(lock.FORMAT, "", spec.llvm, "", {})
    for source in tarballs:
        if all(file.sha256 != source.sha256 for file in new.sources):
            # A tarball never changes, so what an earlier lock says of it holds for good.
            if not (file := lock.find_source(source.sha256, [])):
                with forge.step(f"Look for {source}") as step:
                    file = next(debian_tarball.listed(forge, step, source))
            new.sources.append(file)
    lock.save(recipe, new)


def listed(forge: Forge, suite: str, names: Sequence[str]) -> list[Package]:
    """These packages as one suite has them, without what they depend on."""
    with (
        forge.step(f"Read the package lists of {suite}") as step,
        private_apt(forge, step, "deb", [suite]) as apt,
    ):
        return [apt.file_of(apt.steadiest(name)) for name in names]


def _of_base(forge: Forge, recipe: Recipe, base: str) -> Lock:
    release = recipe.spec.llvm
    new, tarballs = Lock(lock.FORMAT, base, release, "", {}), []
    for suite in mirror.SUITES:
        with (
            forge.step(f"Read the package lists of {suite}") as step,
            private_apt(forge, step, "deb deb-src", [suite, f"{suite}-security"]) as apt,
        ):
            if apt.warning:
                forge.reporter.warn(apt.warning)
            if found := _packages(apt, recipe, suite):
                new.suites[suite] = found
                new.supplements[suite] = supplement.listed(apt, recipe.spec.major, found)
            tarballs += [f for f in apt.tarballs(base) if packages.release_of(f.version) == release]
    if not new.suites or len({file.sha256 for file in tarballs}) != 1:
        raise UsageError(
            f"Debian has no build of {base} at LLVM {release}", "check the recipe's llvm and base"
        )
    new.source_sha256, new.sources = tarballs[0].sha256, tarballs[:1]
    return new


def _packages(apt: Apt, recipe: Recipe, suite: str) -> list[Package]:
    """LLVM's packages and the libraries that they load; nothing if the suite lacks any."""
    names = packages.llvm_names(recipe.spec.major)
    builds = [
        s for s in apt.packages(names) if packages.release_of(s["Version"]) == recipe.spec.llvm
    ]
    chosen = {s["Package"]: s for s in builds if s["Version"] == builds[0]["Version"]}
    if len(chosen) != len(names):
        return []
    while needed := {name for s in chosen.values() for name in _libraries(s)} - chosen.keys():
        chosen |= {name: apt.steadiest(name) for name in needed}
    chosen |= {name: apt.steadiest(name) for name in packages.GCC[suite]}
    return [apt.file_of(chosen[name]) for name in sorted(chosen)]


def _libraries(stanza: Stanza) -> list[str]:
    names = re.findall(r"(?:^|, )([a-z0-9+.-]+)", stanza.get("Depends", ""))
    return [name for name in names if not _LEFT_TO_THE_HOST.fullmatch(name)]


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        sys.stdout.write(lock.spell(listed(Forge(Settings.load()), sys.argv[1], sys.argv[2:])))
    except RocforgeError as error:
        sys.exit(error.with_hint())
