"""The files of a minimal Debian, from the host's mirror. It takes no registry and no root."""

import re
import tarfile
from pathlib import Path

from rocforge.containers import context
from rocforge.core.errors import UnavailableError
from rocforge.core.steps import Step
from rocforge.inputs.sources import mirror
from rocforge.inputs.sources.apt import Apt, first_problem, private_apt
from rocforge.store.forge import Forge

# `usr-is-merged` stands in for `usrmerge`, which would bring Perl.
_PACKAGES = ("?essential", "apt", "mawk", "usr-is-merged")
_MERGED = ("bin", "sbin", "lib", "lib64")  # links into /usr


def write_root(forge: Forge, target: Path) -> None:
    suite = mirror.host_suite()
    with (
        forge.step(f"Download a minimal Debian {suite}") as step,
        private_apt(forge, step, "deb", [suite, f"{suite}-security"]) as apt,
        tarfile.open(target, "w") as root,
    ):
        for name in _MERGED:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, f"usr/{name}"
            root.addfile(link)
        for package in _download(apt):
            _add_contents(step, root, package)
            root.add(package, f"debs/{package.name}")
        # The image keeps its mirror, as every Debian image does, but not a password for it.
        sources = re.sub(r"://\S*@", "://", mirror.find(forge.settings).sources_list(suite))
        context.add_text(root, "etc/apt/sources.list", sources)
        context.add_text(root, "etc/dpkg/dpkg.cfg.d/speed", "force-unsafe-io\n")
        context.add_text(root, "var/lib/dpkg/status", "")


def _download(apt: Apt) -> list[Path]:
    (apt.downloads / "partial").mkdir()
    options = ["--download-only", "--yes", "--no-install-recommends", "-oDebug::NoLocking=1"]
    archives = f"-oDir::Cache::archives={apt.downloads}"
    if (result := apt.run("apt-get", "install", *options, archives, *_PACKAGES)).exit_code:
        raise UnavailableError(
            f"cannot download a minimal Debian: {first_problem(result)}",
            "check the network, or set ROCFORGE_DEBIAN_MIRROR to another mirror",
        )
    return sorted(apt.downloads.glob("*.deb"))


def _add_contents(step: Step, root: tarfile.TarFile, package: Path) -> None:
    """Copied from archive to archive, which keeps owners and modes without being root."""

    def merged(name: str) -> str:
        name = name.removeprefix("./")
        return f"usr/{name}" if name.partition("/")[0] in _MERGED else name

    unpacked = package.with_suffix(".tar")
    step.run(["sh", "-c", 'dpkg-deb --fsys-tarfile "$1" >"$2"', "sh", package, unpacked])
    with tarfile.open(unpacked) as contents:
        for member in contents:
            if member.issym() and member.name.removeprefix("./") in _MERGED:
                continue
            data = contents.extractfile(member) if member.isfile() else None
            member.name = merged(member.name)
            if member.islnk():
                member.linkname = merged(member.linkname)
            # A link between /bin and /usr/bin would now point to itself.
            if not (member.issym() and merged(member.linkname.lstrip("/")) == member.name):
                root.addfile(member, data)
