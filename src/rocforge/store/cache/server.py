"""A shared cache on any HTTP server that has GET and PUT."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import IO, Any, cast
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from requests.auth import HTTPBasicAuth

from rocforge.core import http, redaction
from rocforge.core.errors import UsageError
from rocforge.store.cache.backends import (
    AbsentError,
    CacheError,
    CutError,
    RefusedError,
    UnreachableError,
)

TIMEOUTS = (10.0, 60.0)  # seconds to connect, and of silence after that


class Server:
    """No text from `requests` is passed on, as it may quote an address or a header."""

    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(address.strip())
            is_valid = parts.hostname and parts.port != 0 and "@" not in parts.path
        except ValueError:
            is_valid = False
        if not is_valid:
            raise UsageError(
                "ROCFORGE_CACHE is not a valid address",
                "write https://HOST/PATH, with any special character of a password %-encoded",
            )
        self._base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._query = parts.query
        self._token = redaction.token()
        if not re.fullmatch("[ -~]*", self._token):
            raise UsageError(f"{redaction.TOKEN_VARIABLE} has a character that HTTP cannot send")
        self._auth: Any = self._add_token if self._token else None
        if parts.username and not self._token:
            credentials = (parts.username, parts.password or "")
            self._auth = HTTPBasicAuth(*(unquote(text).encode() for text in credentials))

    def __str__(self) -> str:
        return self._base

    @contextlib.contextmanager
    def get(self, name: str) -> Iterator[IO[bytes]]:
        with self._request("GET", name) as response:
            yield cast(IO[bytes], _Body(response))

    def put(self, name: str, file: IO[bytes]) -> None:
        self._request("PUT", name, file).close()

    def _add_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _request(self, method: str, name: str, body: IO[bytes] | None = None) -> requests.Response:
        try:
            response = requests.request(
                method,
                f"{self._base}/{name}",
                params=self._query,
                data=body,
                auth=self._auth,
                headers={"Accept-Encoding": "identity"},
                hooks={"response": http.close_if_redirect},
                stream=True,
                timeout=TIMEOUTS,
                allow_redirects=body is None,  # a PUT would turn into a GET, and seem to succeed
            )
        except requests.exceptions.SSLError:
            raise UnreachableError("no secure connection could be made") from None
        except ValueError:
            raise CacheError("the server redirects to an address that is not valid") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            raise UnreachableError("the server did not answer") from None
        if (status := response.status_code) < 300:
            return response
        response.close()
        if status in (401, 403):
            raise RefusedError(f"the server answered {status}; check {redaction.TOKEN_VARIABLE}")
        raise (AbsentError if status in (404, 410) else CacheError)(f"the server answered {status}")


class _Body(io.RawIOBase):
    """Tells a failure of the network from one of the disk that the body is unpacked to."""

    def __init__(self, response: requests.Response) -> None:
        self._raw = response.raw

    def read(self, size: int = -1) -> bytes:
        try:
            return bytes(self._raw.read(None if size < 0 else size, decode_content=False))
        except (OSError, urllib3.exceptions.HTTPError):
            raise CutError("the transfer was cut") from None
