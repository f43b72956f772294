"""Keeps credentials out of logs and messages."""

import os
import re

TOKEN_VARIABLE = "ROCFORGE_CACHE_TOKEN"
PRIVATE_KEY_PREFIX = "rocforge-private-"

_SECRET_VARIABLES = (TOKEN_VARIABLE, "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_PRIVATE_KEY = re.compile(rf"(?i)(?<={PRIVATE_KEY_PREFIX})[0-9a-f]{{16,}}")
_CREDENTIALS = re.compile(
    r"""(?<=://)[^/\s'"]*:(?!\d+/)\S*@"""  # a password as people type it, with a / or a ? in it
    r"|(?:(?<=http://)|(?<=https://))[^/\s]+@"  # a token in place of a name
)
# Up to the quotes and punctuation with which a message goes on after an address.
_QUERY = re.compile(r"""(://[^\s?]*\?)(\S+?)(?=['")>\].,:;]*(?:\s|$))""")
_SIGNED_QUERY = re.compile(r"(?i)([?&][\w-]*(?:token|sig|signature|key)=)[^&\s'\"]+")
_SHORTEST_TOKEN = 6  # hiding a shorter one would garble ordinary text


def token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


def redact(text: str) -> str:
    """Hides the cache's secrets, and the credentials and every query value of any address."""
    for variable in _SECRET_VARIABLES:
        if len(secret := os.environ.get(variable, "").strip()) >= _SHORTEST_TOKEN:
            text = text.replace(secret, "***")
    text = _PRIVATE_KEY.sub("***", text)
    text = _SIGNED_QUERY.sub(r"\1***", _CREDENTIALS.sub("***@", text))
    return _QUERY.sub(_hide_values, text)


def _hide_values(address: re.Match[str]) -> str:
    # A part with no value may itself be the token, even one that ends in base64's padding.
    parts = (part.partition("=") for part in address[2].split("&"))
    hidden = (f"{name}=***" if value.strip("=") else "***" for name, _, value in parts)
    return address[1] + "&".join(hidden)
