"""Finds Debian's archive: a mirror, from the settings or the host's apt, and the snapshots."""

import platform
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.core import process
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.core.settings import OFF, Settings

SUITES = ("bookworm", "trixie")  # oldest first
MAIN, SECURITY = "debian", "debian-security"  # the two archives

_MIRROR_HINT = "set ROCFORGE_DEBIAN_MIRROR to the address of a Debian mirror"
# Given its lists, apt first reads them all, which can take a second.
_WITHOUT_LISTS = (
    "--no-release-info",
    *(f"-oDir::{place}=/dev/null" for place in ("State::Lists", "State::status", "Cache")),
)


@dataclass(frozen=True)
class Mirror:
    archive: str
    named_security: str = ""

    @property
    def security(self) -> str:
        """Unless it is named, it is taken to lie beside the archive, as it does in a snapshot."""
        if self.named_security:
            return self.named_security
        if dated := re.fullmatch(rf"(.*/){MAIN}(/\d{{8}}(T\d{{6}}Z)?)", self.archive):
            return f"{dated[1]}{SECURITY}{dated[2]}"
        return f"{self.archive}-security"

    @property
    def security_hint(self) -> str:
        """For an error about a file of the security archive."""
        if self.named_security:
            return ""
        return (
            f"{self.security} is only a guess at the mirror's security archive: "
            "set ROCFORGE_DEBIAN_SECURITY_MIRROR if that is elsewhere"
        )

    def address(self, suite_or_archive: str) -> str:
        return self.security if suite_or_archive.endswith("-security") else self.archive

    def sources_list(self, suite: str) -> str:
        suites = (suite, f"{suite}-security")
        return "".join(f"deb {self.address(name)} {name} main\n" for name in suites)

    def variables(self) -> dict[str, str]:
        """The settings that lead another rocforge, in a container, to the same mirror."""
        security = {"ROCFORGE_DEBIAN_SECURITY_MIRROR": self.named_security}
        return {"ROCFORGE_DEBIAN_MIRROR": self.archive, **(security if self.named_security else {})}


def host_suite() -> str:
    """The host's own suite. Other systems get the one with the oldest glibc."""
    release = _os_release()
    codename = release.get("VERSION_CODENAME", "")
    return codename if codename in SUITES else SUITES[0]


def find(settings: Settings) -> Mirror:
    return _find(settings, (["Origin: Debian"], _WITHOUT_LISTS))


def snapshots(settings: Settings) -> str:
    """The address of the snapshot service. Empty if it is turned off."""
    if settings.debian_snapshot.strip().lower() == OFF:
        return ""
    address = _checked(settings.debian_snapshot, "ROCFORGE_DEBIAN_SNAPSHOT")
    return address.removesuffix("/archive")


def problem(settings: Settings) -> UnavailableError | None:
    """Why there is nowhere to download from. Quick, as apt need not read its lists for this."""
    if snapshots(settings):
        return None
    try:
        _find(settings, [_WITHOUT_LISTS])
    except UnavailableError as error:
        return UnavailableError(f"{error}, and ROCFORGE_DEBIAN_SNAPSHOT is {OFF}", error.hint)
    return None


def _find(settings: Settings, narrowings: Sequence[Sequence[str]]) -> Mirror:
    if settings.debian_mirror.strip().lower() == OFF:
        raise UnavailableError(f"ROCFORGE_DEBIAN_MIRROR is {OFF}", _MIRROR_HINT)
    security = _checked(settings.debian_security_mirror, "ROCFORGE_DEBIAN_SECURITY_MIRROR")
    if archive := _checked(settings.debian_mirror, "ROCFORGE_DEBIAN_MIRROR"):
        return Mirror(archive, security)
    has_own = _os_release().get("ID") == "debian" and shutil.which("apt-get")
    configured = _configured_suites(narrowings) if has_own else {}
    codename = _os_release().get("VERSION_CODENAME", "")
    for name in (codename, *SUITES, "stable", "oldstable", "testing", "sid", "unstable"):
        if name in configured:
            return Mirror(configured[name], security or configured.get(f"{name}-security", ""))
    raise UnavailableError("this machine's apt settings name no Debian mirror", _MIRROR_HINT)


def _checked(setting: str, name: str) -> str:
    address = setting.strip().rstrip("/")
    if address and not re.fullmatch(r"[a-z][a-z0-9+]*:/\S+", address):
        raise UsageError(
            f"{name} is {setting!r}, which is not an address",
            "begin it with https://, http:// or file:/",
        )
    return _first_listed(address)


def _configured_suites(narrowings: Sequence[Sequence[str]]) -> dict[str, str]:
    """Addresses by suite. Once apt has lists, they tell Debian's archive from a vendor's."""
    listing = ["apt-get", "indextargets", "--format", "$(RELEASE) $(REPO_URI)"]
    for narrowing in narrowings:
        lines = process.run([*listing, *narrowing, "Component: main"], check=False).stdout
        if pairs := [line.split(maxsplit=1) for line in lines.splitlines()]:
            found = {suite: _first_listed(uri.rstrip("/")) for suite, uri in reversed(pairs)}
            return {suite: address for suite, address in found.items() if address}
    return {}


def _first_listed(address: str) -> str:
    """For apt's `mirror+file:`, the preferred address in that list, which no container can see."""
    if not address.startswith("mirror+file:"):
        return address

    def priority(line: str) -> float:
        found = re.search(r"\spriority:(\d+)", line)
        return int(found[1]) if found else float("inf")

    listing = Path("/", address.removeprefix("mirror+file:").lstrip("/"))
    lines = listing.read_text("utf-8-sig").splitlines() if listing.is_file() else []
    usable = [line for line in lines if re.match(r"\s*\w[^#\s]*:/", line) and "type:" not in line]
    return min(usable, key=priority).split()[0].rstrip("/") if usable else ""


def _os_release() -> dict[str, str]:
    try:
        return platform.freedesktop_os_release()
    except OSError:
        return {}
