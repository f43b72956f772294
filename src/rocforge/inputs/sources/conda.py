"""Gets packages from conda-forge by file name and hash. Nothing is solved or installed."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from rocforge.core.errors import UnavailableError
from rocforge.inputs.sources import downloads
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind


class Package(Struct, frozen=True):
    file: str  # in the channel, such as linux-64/lld-22.1.6-hef48ded_0.conda
    sha256: str

    @property
    def name(self) -> str:
        return Path(self.file).name.rsplit("-", 2)[0]


def fetch(forge: Forge, packages: Sequence[Package]) -> list[Path]:
    return [
        downloads.ensure(forge, each.sha256, each.file, functools.partial(_download, forge, each))
        for each in packages
    ]


@contextlib.contextmanager
def unpacked(forge: Forge, package: Package, archive: Path) -> Iterator[Path]:
    """A temporary folder with the package's files."""
    from rattler import package_streaming

    with forge.store.scratch() as scratch:
        named = scratch / Path(package.file).name  # its suffix tells its format
        named.symlink_to(archive)
        package_streaming.extract(named, scratch / "files")
        yield scratch / "files"


def _download(forge: Forge, package: Package) -> Path:
    from rattler import Channel

    from rocforge.inputs.sources import url

    channel = (forge.settings.conda_mirror or Channel("conda-forge").base_url).rstrip("/")
    partial = forge.store.folder(Kind.PARTIAL) / package.sha256
    with forge.step(f"Download {package.name}") as step:
        try:
            return url.download(step, f"{channel}/{package.file}", package.sha256, partial)
        except UnavailableError as error:
            hint = "check the network, or set ROCFORGE_CONDA_MIRROR to a mirror of conda-forge"
            raise UnavailableError(str(error), hint) from None
