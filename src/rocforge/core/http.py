"""What rocforge's requests over HTTP have in common."""

import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    import requests


def close_if_redirect(response: "requests.Response", **_: object) -> None:
    """A response hook. `requests` leaves the connection open if it cannot read the new address."""
    if response.is_redirect:
        response.close()


def is_loopback(address: str) -> bool:
    """Whether the address is on this machine. No name is looked up, as the answer could change."""
    host = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_confidential(address: str) -> bool:
    """Whether nobody on the network can read a request, given that loopback takes no proxy."""
    return urlsplit(address).scheme == "https" or is_loopback(address)
