"""Removes what the store no longer needs."""

from collections.abc import Iterator

from rocforge.store import entries, kinds
from rocforge.store.forge import Forge


def clean(forge: Forge, everything: bool) -> Iterator[str]:
    """Removes build folders and logs, or else all entries, and says what it did."""
    chosen = kinds.REMOVABLE if everything else kinds.TRANSIENT
    if forge.settings.dry:
        yield from (f"would remove {entry}" for entry in entries.listed(forge.store, chosen))
        return
    removed, in_use = entries.clear(forge.store, chosen)
    for entry in in_use:
        forge.reporter.note(f"Left {entry}, which a running rocforge uses")
    yield f"Removed {removed} entries from {forge.store.root}"
