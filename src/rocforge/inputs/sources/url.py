"""Downloads over HTTP, going on from where an earlier attempt or run stopped."""

import time
from pathlib import Path

import requests
import urllib3

from rocforge.core import http
from rocforge.core.errors import RefusedError, UnavailableError
from rocforge.core.steps import Step
from rocforge.store.keys import file_digest

PAUSES = (1.0, 2.0, 4.0, 8.0)  # seconds before each further attempt
_TIMEOUT = 60
_WORTH_RETRYING = {408, 429, 500, 502, 503, 504}


class _TryAgain(Exception):
    pass


def download(step: Step, url: str, sha256: str, partial: Path, counts_bytes: bool = True) -> Path:
    """Fill `partial`. The caller checks the hash: here it only tells whether to try again."""
    for pause in (*PAUSES, None):
        try:
            resumed, has_length = _attempt(step if counts_bytes else None, url, partial)
            if (has_length and not resumed) or pause is None or file_digest(partial) == sha256:
                return partial
            if has_length:
                partial.unlink()
            problem = "the file was cut short, or its parts do not fit together"
        except _TryAgain as error:
            problem = str(error)
        except (ValueError, requests.TooManyRedirects):
            raise UnavailableError(
                f"cannot download {url}: it is, or redirects to, an address that leads nowhere",
                "check the address in the recipe",
            ) from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            problem = _first_cause(error)
        step.log(f"{problem}\n")
        if pause is not None:
            time.sleep(pause)
    raise UnavailableError(f"cannot download {url}: {problem}", "check the network and try again")


def _first_cause(error: BaseException) -> str:
    """What the system said. The errors that wrap it quote the path and query of an address."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    is_plain = isinstance(error, OSError) and not isinstance(error, requests.RequestException)
    return str(error) if is_plain else f"the transfer failed ({type(error).__name__})"


def _attempt(counter: Step | None, url: str, partial: Path) -> tuple[bool, bool]:
    """Returns whether it added to an earlier part, and whether the server gave a length."""
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    hooks = {"response": http.close_if_redirect}
    with requests.get(url, headers=headers, hooks=hooks, stream=True, timeout=_TIMEOUT) as response:
        status = response.status_code
        resumed = status == 206
        expected_range = response.headers.get("Content-Range", "").startswith(f"bytes {have}-")
        if status == 416 or (resumed and not expected_range):
            partial.unlink(missing_ok=True)
            raise _TryAgain("the server cannot go on from where the download stopped")
        if status in _WORTH_RETRYING:
            raise _TryAgain(f"the server answered {status}")
        if not response.ok:
            raise RefusedError(f"{url} answered {status}", "check the address in the recipe")

        length = response.headers.get("Content-Length", "")
        with partial.open("ab" if resumed else "wb") as file:
            megabytes = (file.tell() + int(length)) // 10**6 if length.isdecimal() else 0
            # Undecoded, as some servers label a .tar.gz with Content-Encoding: gzip.
            for block in response.raw.stream(1 << 16, decode_content=False):
                file.write(block)
                if counter:
                    counter.set_count(file.tell() // 10**6, megabytes)
    return resumed, length.isdecimal()
