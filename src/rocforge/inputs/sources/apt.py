"""apt with its lists and cache in a scratch folder: it needs no root, and leaves the host alone."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocforge.core import process
from rocforge.core.errors import UnavailableError
from rocforge.core.steps import Step
from rocforge.inputs.sources import mirror
from rocforge.store.forge import Forge

Stanza = dict[str, str]

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

# The host's proxy and credentials still apply, but not its hooks, which clean the host's cache.
_CONFIG = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
#clear APT::Architectures;
Acquire::IndexTargets::deb::Contents-deb::DefaultEnabled "false";
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
Acquire::IndexTargets::deb::CNF::DefaultEnabled "false";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::Cache::pkgcache "pkgcache.bin";
"""


class Apt:
    """The lists of some suites, and a folder into which their files are downloaded."""

    def __init__(self, step: Step, root: Path) -> None:
        self._step = step
        self._root = root
        self.downloads = root / "downloads"

    def run(self, program: str, *arguments: str, log_output: bool = True) -> process.Result:
        places = {
            "Dir::State::Lists": "lists",
            "Dir::State::status": "status",
            "Dir::Cache": "cache",
            "Dir::Etc::SourceList": "sources.list",
            "Dir::Etc::SourceParts": "empty",
            "Dir::Etc::PreferencesParts": "empty",
        }
        options = [f"-o{name}={self._root / place}" for name, place in places.items()]
        result = self._step.run(
            [program, "-c", self._root / "apt.conf", *options, *arguments],
            cwd=self.downloads,
            env={"LC_ALL": "C"},
            check=False,
            log_output=log_output,
        )
        if result.ran_out_of_disk:  # which is no fault of the mirror's
            raise process.CommandError(result, self._step.log_path)
        return result

    def packages(self, names: Sequence[str]) -> list[Stanza]:
        """Every listed version of these binary packages, newest first."""
        return _stanzas(self.run("apt-cache", "show", *names, log_output=False).stdout)

    def tarballs(self, source_package: str) -> list[tuple[str, str]]:
        """The version and upstream tarball's sha256 of each listed release of a source package."""
        listing = self.run("apt-cache", "showsrc", "--only-source", source_package).stdout
        return [
            (stanza["Version"], sha256)
            for stanza in _stanzas(listing)
            for sha256 in re.findall(r"(\w{64}) \d+ \S+\.orig\.tar\.", stanza["Checksums-Sha256"])
        ]


@contextlib.contextmanager
def private_apt(forge: Forge, step: Step, kinds: str, suites: Sequence[str]) -> Iterator[Apt]:
    """Fresh lists of `deb`, of `deb-src` or of both. One of the suites must answer."""
    found = mirror.find(forge.settings)
    if not KEYRING.exists():
        raise UnavailableError(f"{KEYRING} is missing", "install debian-archive-keyring")
    with forge.store.scratch() as root:
        for folder in ("lists/partial", "cache/archives/partial", "empty", "downloads"):
            (root / folder).mkdir(parents=True)
        (root / "status").touch()
        (root / "apt.conf").write_text(_CONFIG)
        (root / "sources.list").write_text(
            "".join(
                f"{kind} [signed-by={KEYRING}] {found.address(s)} {s} main\n"
                for kind in kinds.split()
                for s in suites
            )
        )
        apt = Apt(step, root)
        update = apt.run("apt-get", "update")
        if not any((root / "lists").glob("*Release")):
            raise UnavailableError(
                f"cannot read the package lists of {suites[0]}: {first_problem(update)}",
                "check the network, or set ROCFORGE_DEBIAN_MIRROR to another mirror",
            )
        yield apt


def first_problem(result: process.Result) -> str:
    problems = re.findall(r"^(?:E: |W: (?=Failed))(.*)", result.stderr, re.MULTILINE)
    # A mirror need not have the security suites, so what is wrong with the others comes first.
    return min(problems, key=lambda text: "-security" in text, default="apt gave no reason")


def _stanzas(text: str) -> list[Stanza]:
    field = re.compile(r"^(\S+): ?(.*(?:\n .*)*)", re.MULTILINE)
    return [dict(field.findall(block)) for block in text.split("\n\n") if block.strip()]
