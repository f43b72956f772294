"""Finds the Debian archive: in the user's setting, or else in the host's own apt settings."""

import platform
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from rocforge.core import process
from rocforge.core.errors import UnavailableError
from rocforge.core.settings import Settings

SUITES = ("bookworm", "trixie")  # oldest first
_MIRROR_HINT = "set ROCFORGE_DEBIAN_MIRROR to the address of a Debian mirror"
# Given its lists, apt first reads them all, which can take a second.
_WITHOUT_LISTS = (
    "--no-release-info",
    *(f"-oDir::{place}=/dev/null" for place in ("State::Lists", "State::status", "Cache")),
)


@dataclass(frozen=True)
class Mirror:
    archive: str
    security: str

    def address(self, suite: str) -> str:
        return self.security if suite.endswith("-security") else self.archive

    def sources_list(self, suite: str) -> str:
        suites = (suite, f"{suite}-security")
        return "".join(f"deb {self.address(name)} {name} main\n" for name in suites)


def host_suite() -> str:
    """The suite whose binaries run here. Other systems get the one with the oldest glibc."""
    release = _os_release()
    codename = release.get("VERSION_CODENAME", "")
    return codename if codename in SUITES else SUITES[0]


def is_debian() -> bool:
    return _os_release().get("ID") == "debian"


def find(settings: Settings) -> Mirror:
    return _find(settings, (["Origin: Debian"], _WITHOUT_LISTS))


def problem(settings: Settings) -> UnavailableError | None:
    """Why `find` would fail. Quick, as apt need not read its lists for this."""
    try:
        _find(settings, [_WITHOUT_LISTS])
    except UnavailableError as error:
        return error
    return None


def _find(settings: Settings, narrowings: Sequence[Sequence[str]]) -> Mirror:
    if not shutil.which("apt-get"):
        raise UnavailableError(
            "this machine has no apt-get",
            "install apt and debian-archive-keyring, and set ROCFORGE_DEBIAN_MIRROR",
        )
    if address := settings.debian_mirror.rstrip("/"):
        if len(address.split()) != 1 or ":" not in address:
            raise UnavailableError(f"{address!r} is not an address", _MIRROR_HINT)
        return Mirror(address, f"{address}-security")
    configured = _configured_suites(narrowings) if is_debian() else {}
    names = (host_suite(), "stable", "oldstable", "testing", "sid", "unstable")
    for name in names:
        if archive := configured.get(name):
            return Mirror(archive, configured.get(f"{name}-security", f"{archive}-security"))
    raise UnavailableError("this machine's apt settings name no Debian mirror", _MIRROR_HINT)


def _configured_suites(narrowings: Sequence[Sequence[str]]) -> dict[str, str]:
    """Addresses by suite. Once apt has lists, they tell Debian's archive from a vendor's."""
    listing = ["apt-get", "indextargets", "--format", "$(RELEASE) $(REPO_URI)"]
    for narrowing in narrowings:
        lines = process.run([*listing, *narrowing, "Component: main"], check=False).stdout
        if pairs := [line.split(maxsplit=1) for line in lines.splitlines()]:
            return {suite: address.rstrip("/") for suite, address in reversed(pairs)}
    return {}


def _os_release() -> dict[str, str]:
    try:
        return platform.freedesktop_os_release()
    except OSError:
        return {}
