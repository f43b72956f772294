"""The upstream tarball of a Debian source package."""

from pathlib import Path

from rocforge.core.errors import UnavailableError
from rocforge.core.steps import Step
from rocforge.inputs.sources.apt import first_problem, private_apt
from rocforge.inputs.sources.mirror import SUITES
from rocforge.store.forge import Forge

# Any suite will do, and a mirror may list a file in one that it serves only in another.
_SUITE_GROUPS = [*([suite, f"{suite}-security"] for suite in reversed(SUITES)), ["sid"]]


def download(forge: Forge, step: Step, package: str, sha256: str, target: Path) -> Path:
    unreadable: list[UnavailableError] = []
    problem = f"no Debian suite lists a tarball of {package} with the sha256 {sha256}"
    for suites in _SUITE_GROUPS:
        try:
            with private_apt(forge, step, "deb-src", suites) as apt:
                for version in (v for v, listed in apt.tarballs(package) if listed == sha256):
                    result = apt.run(
                        "apt-get", "source", "--download-only", "--tar-only", f"{package}={version}"
                    )
                    for tarball in apt.downloads.glob("*.orig.tar.*"):
                        if not result.exit_code and tarball.suffix != ".asc":
                            return tarball.replace(target)
                    problem = (
                        f"the mirror lists but does not serve {package}: {first_problem(result)}"
                    )
        except UnavailableError as error:
            unreadable.append(error)
    if len(unreadable) == len(_SUITE_GROUPS):
        raise unreadable[0]
    raise UnavailableError(problem, "check the recipe's source, or add a url for the same file")
