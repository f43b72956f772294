"""The host's way to the network, for a container: proxies, certificates and package indexes."""

import ast
import contextlib
import os
import ssl
import sys
from pathlib import Path

from rocforge.core import process
from rocforge.core.errors import UsageError

FOLDER = Path("/run/rocforge")  # where a container finds the files

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO")
_PIP_OPTIONS = ("index-url", "trusted-host", "timeout", "default-timeout")


def proxies() -> dict[str, str]:
    names = (*_PROXIES, *map(str.upper, _PROXIES))
    return {name: os.environ[name] for name in names if name in os.environ}


def settings() -> tuple[dict[str, str], dict[str, str]]:
    """Files for `FOLDER` by name, and the variables that lead programs to them."""
    # A container has no right to switch to apt's own user.
    apt = ['APT::Sandbox::User "root";', *_apt_settings()]
    files, variables = {}, {"APT_CONFIG": str(FOLDER / "apt.conf")}
    if certificates := _certificates():
        files["certificates.pem"] = certificates
        variables |= dict.fromkeys(_BUNDLE_VARIABLES, str(FOLDER / "certificates.pem"))
        apt.append(f'Acquire::https::CAInfo "{FOLDER / "certificates.pem"}";')
    return files | {"apt.conf": "\n".join(apt) + "\n"}, variables


def pip_variables() -> dict[str, str]:
    """Folders of wheels are left out, as they are not there in a container."""
    listing = process.run([sys.executable, "-m", "pip", "config", "list"], check=False).stdout
    configured = dict(line.split("=", 1) for line in listing.splitlines() if "=" in line)
    values = {
        f"PIP_{option.upper().replace('-', '_')}": ast.literal_eval(value)
        for section in ("global", "install", ":env:")
        for option in _PIP_OPTIONS
        if (value := configured.get(f"{section}.{option}"))
    }
    return {name: value for name, value in values.items() if not value.startswith(("/", "file:"))}


def _certificates() -> str:
    paths = [*map(os.environ.get, _BUNDLE_VARIABLES), ssl.get_default_verify_paths().cafile]
    files = dict.fromkeys(Path(path) for path in paths if path)
    return "\n".join(file.read_text(errors="replace") for file in files if file.is_file())


def _apt_settings() -> list[str]:
    subtrees = ["Acquire::http::Proxy", "Acquire::https::Proxy", "Acquire::Check-Valid-Until"]
    with contextlib.suppress(UsageError):  # the host need not have apt
        return process.run(["apt-config", "dump", *subtrees], check=False).stdout.splitlines()
    return []
