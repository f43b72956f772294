"""Ed25519 keys, and their signatures on what the shared cache holds.

A key is a prefix that says which half it is, and 32 bytes in hexadecimal. A signature is the public
key, a space, and 64 bytes in hexadecimal. `cryptography` is imported only where a key is set.
"""

import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rocforge.core import text
from rocforge.core.errors import UsageError
from rocforge.core.redaction import PRIVATE_KEY_PREFIX
from rocforge.core.settings import Settings
from rocforge.store.cache.backends import CacheError
from rocforge.store.kinds import Entry

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

SIGNING_VARIABLE = "ROCFORGE_CACHE_SIGNING_KEY"
TRUSTED_VARIABLE = "ROCFORGE_CACHE_TRUSTED_KEYS"

_PUBLIC_KEY_PREFIX = "rocforge-public-"
_PUBLIC_KEY = re.compile(rf"{_PUBLIC_KEY_PREFIX}[0-9a-f]{{64}}")
_PRIVATE_KEY = re.compile(rf"{PRIVATE_KEY_PREFIX}([0-9a-f]{{64}})")
_SIGNATURE = re.compile(rf"({_PUBLIC_KEY.pattern}) ([0-9a-f]{{128}})")
_WORD = re.compile(r"""[^\s,"']+""")
_MAX_FILE_BYTES = 4096
_SIGN_HINT = f"a `cache.push` with {SIGNING_VARIABLE} replaces it"


class UntrustedError(CacheError):
    """No trusted key has signed exactly this."""


@dataclass(frozen=True)
class Keys:
    trusted: tuple[str, ...]  # if there are none, everything is accepted
    private: "Ed25519PrivateKey | None" = field(repr=False)

    @classmethod
    def of(cls, settings: Settings) -> "Keys":
        """Whoever signs trusts that key too. Otherwise it would sign whatever it had pulled."""
        trusted = _public_keys(settings.cache_trusted_keys)
        if not settings.cache_signing_key:
            return cls(trusted, None)
        private = _private_key(settings.cache_signing_key)
        return cls((*trusted, _public_half(private)), private)

    def require_signing_key(self) -> None:
        """Keeps a push from replacing signed entries with ones that the team would refuse."""
        if self.trusted and not self.private:
            raise UsageError(
                f"{TRUSTED_VARIABLE} is set, so what you push unsigned would be refused",
                f"set {SIGNING_VARIABLE}; `rocforge cache.keygen` makes a key",
            )

    def sign(self, entry: Entry, content: bytes) -> str:
        """The signature, or an empty text if there is no key to sign with."""
        if not self.private:
            return ""
        return f"{_public_half(self.private)} {self.private.sign(_message(entry, content)).hex()}"

    def verify(self, entry: Entry, content: bytes, signature: str) -> None:
        if not self.trusted:
            return
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        if not (parts := _SIGNATURE.fullmatch(signature)):
            raise UntrustedError("it is not signed", _SIGN_HINT)
        signer, proof = parts.groups()
        if signer not in self.trusted:
            raise UntrustedError(
                f"it is signed by {signer}, which is not trusted",
                f"if you know that key to be your team's, add it to {TRUSTED_VARIABLE}",
            )
        raw = bytes.fromhex(signer.removeprefix(_PUBLIC_KEY_PREFIX))
        try:
            key = Ed25519PublicKey.from_public_bytes(raw)
            key.verify(bytes.fromhex(proof), _message(entry, content))
        except InvalidSignature:
            raise UntrustedError("it was changed after it was signed", _SIGN_HINT) from None


def generate(name: str) -> tuple[Path, str]:
    """Writes a private key that only its owner can read. Returns the file and the public key."""
    file, private = _path(name), PRIVATE_KEY_PREFIX + secrets.token_hex(32)
    public = _public_half(_private_key(private))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise UsageError(
            f"cannot create {file}: {error.strerror}", "name a new file with --out"
        ) from None
    with os.fdopen(descriptor, "w") as opened:
        opened.write(f"# Keep this file secret. Its public key is {public}\n{private}\n")
    return file, public


def key_file(setting: str) -> Path | None:
    """The file that the signing key's setting names, unless it holds the key itself."""
    is_key = PRIVATE_KEY_PREFIX in setting and "/" not in setting
    return None if is_key else _path(setting.strip())


def _private_key(setting: str) -> "Ed25519PrivateKey":
    """No message quotes the setting, which may be a key that was pasted wrongly."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    hint = "set it to the file that `rocforge cache.keygen` wrote, or to that file's text"
    if file := key_file(setting):
        try:
            with file.open("rb") as opened:
                setting = text.decode(opened.read(_MAX_FILE_BYTES))
        except OSError as error:
            problem = f"is no private key, and no file that can be read ({error.strerror})"
            raise UsageError(f"{SIGNING_VARIABLE} {problem}", hint) from None
    found = {key[1] for word in _WORD.findall(setting) if (key := _PRIVATE_KEY.fullmatch(word))}
    if len(found) != 1:
        problem = "several private keys" if found else "no whole private key"
        raise UsageError(f"{SIGNING_VARIABLE} gives {problem}", hint)
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(found.pop()))


def _public_keys(setting: str) -> tuple[str, ...]:
    """A setting that names no key is an error, or a slip would turn the checks off."""
    words = _WORD.findall(setting)
    for number, word in enumerate(words or ([setting] if setting else []), start=1):
        if not _PUBLIC_KEY.fullmatch(word):
            what = "a private key" if PRIVATE_KEY_PREFIX in word else "not a public key"
            raise UsageError(
                f"word {number} of {TRUSTED_VARIABLE} is {what}",
                f"list keys as `rocforge cache.keygen` prints them: {_PUBLIC_KEY_PREFIX} "
                "and 64 hexadecimal digits",
            )
    return tuple(words)


def _public_half(private: "Ed25519PrivateKey") -> str:
    return _PUBLIC_KEY_PREFIX + private.public_key().public_bytes_raw().hex()


def _message(entry: Entry, content: bytes) -> bytes:
    """What is signed. With the name in it, one entry cannot be passed off as another."""
    return f"rocforge cache 1\n{entry}\n".encode() + content


def _path(name: str) -> Path:
    return Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 - Path's raises for `~nobody`
