"""Turns the bytes of a user's file into text."""

import webencodings


def decode(data: bytes) -> str:
    """UTF-8, unless a byte-order mark says otherwise. Other bytes survive `encode`."""
    text: str = webencodings.decode(data, "utf-8", errors="surrogateescape")[0]
    return text


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
