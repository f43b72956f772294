"""Keeps credentials out of logs and messages."""

import os
import re

TOKEN_VARIABLE = "ROCFORGE_CACHE_TOKEN"

_CREDENTIALS = re.compile(r"(?<=://)[^/\s'\"]*:[^/\s]*@|(?:(?<=http://)|(?<=https://))[^/\s]+@")
_SIGNED_QUERY = re.compile(r"(?i)([?&][\w-]*(?:token|sig|signature|key)=)[^&\s'\"]+")
_SHORTEST_TOKEN = 6  # hiding a shorter one would garble ordinary text


def token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


def redact(text: str) -> str:
    """Hides the cache's token, and the credentials in any address."""
    if len(secret := token()) >= _SHORTEST_TOKEN:
        text = text.replace(secret, "***")
    return _SIGNED_QUERY.sub(r"\1***", _CREDENTIALS.sub("***@", text))
