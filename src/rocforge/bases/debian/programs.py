"""Programs of Debian that the tests need, such as Docker, unpacked into the store."""

from collections.abc import Sequence
from pathlib import Path

from rocforge.bases.debian import base, locking
from rocforge.inputs.sources import downloads, mirror
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind


def ensure(forge: Forge, what: str, names: Sequence[str]) -> Path:
    """A root with just these packages, as the host's suite has them. No lock pins them."""
    suite = mirror.host_suite()

    def make(root: Path) -> None:
        downloads.require_online(forge, f"Debian's {what}")
        base.unpack(forge, f"Unpack Debian's {what}", locking.listed(forge, suite, names), root)

    return forge.store.ensure(Kind.ENGINES, key_of(suite, names), make)
