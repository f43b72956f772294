"""Downloads files of Debian's archive by path and hash: from the mirror, or else from a snapshot.

The hash vouches for a file, so this takes no index, no keyring and no apt.
"""

import functools
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from rocforge.core.errors import RefusedError, UnavailableError
from rocforge.core.process import Argv, CommandError
from rocforge.core.steps import Step
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.sources import downloads, mirror
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest
from rocforge.store.kinds import Kind

APT_HELPER = Path("/usr/lib/apt/apt-helper")

_Transport = Callable[[str, Package, Path], None]


class Downloader:
    """Serves one step. A server that cannot be reached is not asked again for the next file."""

    def __init__(self, forge: Forge, step: Step) -> None:
        self._forge = forge
        self._step = step
        self._unreachable: dict[str, str] = {}
        self._counts_bytes = True

    def store(self, files: Iterable[Package]) -> dict[Package, UnavailableError]:
        """Puts the files into the store, and returns what went wrong for those that it cannot."""
        missing = [f for f in files if not downloads.is_stored(self._forge, f.sha256)]
        self._counts_bytes = False
        self._step.set_count(0, len(missing))
        problems = {}
        for file in missing:
            try:
                download = functools.partial(self.download, file)
                downloads.ensure(self._forge, file.sha256, str(file), download)
            except UnavailableError as problem:
                problems[file] = problem
            self._step.advance()
        return problems

    def download(self, file: Package) -> Path:
        """The checked file, for the caller to move into the store."""
        if not file.path:
            raise UnavailableError(
                f"the lock does not say where Debian keeps {file}",
                "run `rocforge fetch --update-lock` on a machine with apt",
            )
        target = self._forge.store.folder(Kind.PARTIAL) / file.sha256
        reasons = []
        for root, transport in self._places(file):
            if not (
                reason := self._unreachable.get(root) or self._try(root, transport, file, target)
            ):
                return target
            reasons.append(reason)
        raise self._nowhere(file, reasons)

    @functools.cached_property
    def _mirror(self) -> mirror.Mirror | UnavailableError:
        try:
            return mirror.find(self._forge.settings)
        except UnavailableError as problem:
            return problem

    def _places(self, file: Package) -> Iterator[tuple[str, _Transport]]:
        """The roots of the file's archive, in the order in which they are asked."""
        archive = file.path.partition("/")[0]
        if isinstance(self._mirror, mirror.Mirror):
            # A host may reach its mirror only with apt's proxy, passwords or transports. But a
            # password in the address must stay off a command line, which all users can read.
            root = self._mirror.address(archive)
            is_for_apt = APT_HELPER.exists() and "@" not in root
            yield root, self._through_apt if is_for_apt else self._over_http
        if (snapshots := mirror.snapshots(self._forge.settings)) and file.date:
            yield f"{snapshots}/archive/{archive}/{file.date}", self._over_http

    def _try(self, root: str, transport: _Transport, file: Package, target: Path) -> str:
        """Why the file cannot be had from there. Empty if `target` now holds it."""
        address = f"{root}/{quote(file.path.partition('/')[2])}"
        try:
            (_copy if root.startswith(("file:", "copy:")) else transport)(address, file, target)
        except RefusedError as problem:
            return str(problem)
        except UnavailableError as problem:
            self._unreachable[root] = str(problem)
            return str(problem)
        if file_digest(target) != file.sha256:
            target.unlink()
            return f"{address} has another sha256 than the lock"
        return ""

    def _over_http(self, address: str, file: Package, target: Path) -> None:
        from rocforge.inputs.sources import url

        url.download(self._step, address, file.sha256, target, self._counts_bytes)

    def _through_apt(self, address: str, file: Package, target: Path) -> None:
        with self._forge.store.scratch() as scratch:
            command: Argv = [
                APT_HELPER,
                "-oAcquire::Retries=3",
                "download-file",
                address,
                scratch / "f",
            ]
            result = self._step.run(command, env={"LC_ALL": "C"}, check=False)
            if not result.exit_code:
                (scratch / "f").replace(target)
                return
        if result.ran_out_of_disk:  # which is no fault of the mirror's
            raise CommandError(result, self._step.log_path)
        said = re.search(r"^E: (?:Failed to fetch \S+ +)?(.*)", result.stderr, re.MULTILINE)
        reason = said[1] if said else "apt gave no reason"
        if status := re.match(r"\d{3}\b", reason):
            raise RefusedError(f"{address} answered {status[0]}")
        raise UnavailableError(f"cannot download {address}: {reason}")

    def _nowhere(self, file: Package, reasons: list[str]) -> UnavailableError:
        hints = ["check the network, or set ROCFORGE_DEBIAN_MIRROR to a mirror that has it"]
        if not isinstance(self._mirror, mirror.Mirror):
            reasons.insert(0, str(self._mirror))
        elif file.path.startswith(mirror.SECURITY):
            hints.append(self._mirror.security_hint)
        if not mirror.snapshots(self._forge.settings):
            reasons.append("the snapshot service is turned off")
            hints.append("without ROCFORGE_DEBIAN_SNAPSHOT=none, Debian's snapshots are asked too")
        listing = "".join(f"\n  {reason}" for reason in reasons)
        return UnavailableError(f"cannot download {file}:{listing}", "; ".join(filter(None, hints)))


def _copy(address: str, _file: Package, target: Path) -> None:
    source = Path("/", unquote(address.partition(":")[2]).lstrip("/"))
    if not source.is_file():
        raise RefusedError(f"there is no {source}")
    shutil.copyfile(source, target)
