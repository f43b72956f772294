"""What rocforge's requests over HTTP have in common."""

import requests


def close_if_redirect(response: requests.Response, **_: object) -> None:
    """A response hook. `requests` leaves the connection open if it cannot read the new address."""
    if response.is_redirect:
        response.close()
