"""A shared cache on any HTTP server that has GET and PUT."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from typing import IO, cast
from urllib.parse import unquote, urljoin, urlsplit

import requests
import urllib3
from requests.auth import HTTPBasicAuth

from rocforge.core import http, redaction
from rocforge.core.errors import UsageError
from rocforge.store.cache.backends import (
    TIMEOUTS,
    AbsentError,
    CacheError,
    Download,
    RefusedError,
    UnreachableError,
)

_Authorise = Callable[[requests.PreparedRequest], requests.PreparedRequest]

_MAX_REDIRECTS = 10
_REDIRECTS_OF_A_PUT = (307, 308)  # the others ask for a GET, which would seem to succeed
_NO_PROXY = dict.fromkeys(("http", "https", "all"), "")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_SIZE_HINT = "raise the server's limit on uploads, which is client_max_body_size in nginx"
_PUT_HINTS = {
    404: "check the path in ROCFORGE_CACHE",
    405: "let the server take PUT, with dav_methods in nginx",
    409: "let the server create folders, with create_full_put_path in nginx",
    413: _SIZE_HINT,
}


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
        self._query = f"?{parts.query}" if parts.query else ""
        self._token = redaction.token()
        if not re.fullmatch("[ -~]*", self._token):
            raise UsageError(f"{redaction.TOKEN_VARIABLE} has a character that HTTP cannot send")
        self._authorise: _Authorise | None = self._add_token if self._token else None
        if (parts.username or parts.password) and not self._token:
            credentials = (parts.username or "", parts.password or "")
            self._authorise = HTTPBasicAuth(*(unquote(text).encode() for text in credentials))
        if (self._authorise or self._query) and not http.is_confidential(self._base):
            secret = redaction.TOKEN_VARIABLE if self._token else "its password or query"
            raise UsageError(
                f"ROCFORGE_CACHE is plain HTTP to another machine, which would expose {secret}",
                "use https, or a tunnel to localhost; plain HTTP works only without credentials",
            )

    def __str__(self) -> str:
        return self._base

    @contextlib.contextmanager
    def get(self, name: str) -> Iterator[IO[bytes]]:
        with self._request(name) as response:
            read = functools.partial(response.raw.read, decode_content=False)
            yield cast(IO[bytes], Download(read, urllib3.exceptions.HTTPError))

    def put(self, name: str, file: IO[bytes]) -> None:
        self._request(name, file).close()

    def _request(self, name: str, body: IO[bytes] | None = None) -> requests.Response:
        """A GET, or with a body a PUT. It follows redirects itself, to say who gets credentials."""
        address = f"{self._base}/{name}{self._query}"
        try:
            for _ in range(_MAX_REDIRECTS):
                response = self._send(address, body)
                if response.status_code < 300:
                    return response
                response.close()
                may_follow = body is None or response.status_code in _REDIRECTS_OF_A_PUT
                if not (response.is_redirect and may_follow):
                    raise _error_for(response.status_code, is_put=body is not None)
                address = _redirected(address, response.headers["Location"])
        except ValueError:
            raise CacheError("the server redirects to an address that is not valid") from None
        raise CacheError("the server redirects without end", "check the server's configuration")

    def _send(self, address: str, body: IO[bytes] | None) -> requests.Response:
        if body is not None:
            body.seek(0)
        try:
            return requests.request(
                "GET" if body is None else "PUT",
                address,
                data=body,
                auth=self._credentials_for(address),
                proxies=dict(_NO_PROXY) if http.is_loopback(address) else None,
                headers={"Accept-Encoding": "identity"},
                hooks={"response": http.close_if_redirect},
                stream=True,
                timeout=TIMEOUTS,
                allow_redirects=False,
            )
        except ValueError:  # some of which are a RequestException too
            raise
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if body is not None and body.tell():
                raise CacheError(
                    "the server hung up or fell silent during the upload",
                    f"see its log; if the entry is too large, {_SIZE_HINT}",
                ) from None
            if isinstance(error, requests.exceptions.SSLError):
                raise UnreachableError(
                    "no secure connection could be made",
                    "for a certificate authority of your own, set REQUESTS_CA_BUNDLE",
                ) from None
            raise UnreachableError("the server did not answer") from None

    def _credentials_for(self, address: str) -> _Authorise | None:
        """With None, `requests` sends what .netrc has for that host."""
        if not http.is_confidential(address):
            return lambda request: request
        return self._authorise if _origin(address) == _origin(self._base) else None

    def _add_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _origin(address: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(address)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)


def _redirected(address: str, location: str) -> str:
    """Where a redirect leads. A user's name goes, as parsers disagree on where one ends."""
    parts = urlsplit(urljoin(address, location))
    target = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    if parts.scheme == "http" and not http.is_loopback(target) and http.is_confidential(address):
        raise CacheError(
            "the server redirects to plain HTTP on another machine",
            "have it redirect to an https address",
        )
    return target


def _error_for(status: int, is_put: bool) -> CacheError:
    text = f"the server answered {status}"
    if status in (401, 403):
        return RefusedError(text, f"check {redaction.TOKEN_VARIABLE}, and what it may do there")
    if status in (404, 410) and not is_put:
        return AbsentError(text)
    if status >= 500:
        causes = "; often its disk is full, or it may not write to its folder" if is_put else ""
        return CacheError(text, f"the fault is the server's, so see its error log{causes}")
    if status < 400:
        return CacheError(text, "set ROCFORGE_CACHE to where it leads, or redirect with 307")
    return CacheError(text, _PUT_HINTS.get(status, "") if is_put else "")
