"""Reads a mirror's signed lists, to learn what it has today. A build from a lock needs none of it.

apt keeps its lists and cache in a scratch folder: it needs no root, and leaves the host alone.
"""

import contextlib
import datetime
import email.utils
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocforge.core import process
from rocforge.core.errors import UnavailableError
from rocforge.core.steps import Step
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.sources import mirror
from rocforge.store.forge import Forge

Stanza = dict[str, str]

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

# A snapshot is taken some hours after a list is published, and a file stays in the archive for a
# day and a half after the last list that names it. So a day later, a snapshot has all its files.
_UNTIL_SNAPSHOT = datetime.timedelta(days=1)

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
        self.warning = ""  # says so if the lists of the security archive could not be read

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

    def steadiest(self, name: str) -> Stanza:
        """The suite's own copy where there is one: security updates replace each other often."""
        if not (listed := self.packages([name])):
            raise UnavailableError(f"the mirror lists no package {name}", self.warning)
        return min(listed, key=lambda stanza: "/updates/" in stanza["Filename"])

    def file_of(self, stanza: Stanza) -> Package:
        """A binary package, as a lock has it."""
        return self._located(stanza, stanza["SHA256"], stanza["Filename"])

    def tarballs(self, source_package: str, kind: str = "orig") -> list[Package]:
        """Of each listed version: the upstream tarball or, as the kind `debian`, the packaging."""
        listing = self.run("apt-cache", "showsrc", "--only-source", source_package).stdout
        pattern = rf"(?m)(\w{{64}}) \d+ (\S+\.{kind}\.tar\.\w+)$"
        return [
            self._located(stanza, sha256, f"{stanza['Directory']}/{name}")
            for stanza in _stanzas(listing)
            for sha256, name in re.findall(pattern, stanza["Checksums-Sha256"])
        ]

    def _located(self, stanza: Stanza, sha256: str, path: str) -> Package:
        is_security = path.startswith("pool/updates/")
        date = ""
        for release in (self._root / "lists").glob("*Release"):
            if bool(re.search(r"-security_(In)?Release$", release.name)) == is_security:
                published = re.findall(r"(?m)^Date: (.*)", release.read_text())[0]
                time = email.utils.parsedate_to_datetime(published) + _UNTIL_SNAPSHOT
                date = time.strftime("%Y%m%dT%H%M%SZ")
        archive = mirror.SECURITY if is_security else mirror.MAIN
        return Package(stanza["Package"], stanza["Version"], sha256, f"{archive}/{path}", date)


@contextlib.contextmanager
def private_apt(forge: Forge, step: Step, kinds: str, suites: Sequence[str]) -> Iterator[Apt]:
    """Fresh lists of `deb`, of `deb-src` or of both. One of the suites must answer."""
    found = mirror.find(forge.settings)
    if not (shutil.which("apt-get") and KEYRING.exists()):
        raise UnavailableError(
            "this machine cannot read Debian's package lists",
            "install apt and debian-archive-keyring",
        )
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
        wants_security = any(suite.endswith("-security") for suite in suites)
        if wants_security and not any((root / "lists").glob("*-security_*Release")):
            apt.warning = "; ".join(
                filter(
                    None, [f"{found.security} has no lists of {suites[-1]}", found.security_hint]
                )
            )
        yield apt


def first_problem(result: process.Result) -> str:
    problems = re.findall(r"^(?:E: |W: (?=Failed))(.*)", result.stderr, re.MULTILINE)
    # A mirror need not have the security suites, so what is wrong with the others comes first.
    return min(problems, key=lambda text: "-security" in text, default="apt gave no reason")


def _stanzas(text: str) -> list[Stanza]:
    field = re.compile(r"^(\S+): ?(.*(?:\n .*)*)", re.MULTILINE)
    return [dict(field.findall(block)) for block in text.split("\n\n") if block.strip()]
