"""Lists, verifies and removes entries. Only what rocforge made counts as one."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rocforge.store import kinds, locks, trees
from rocforge.store.kinds import Kind
from rocforge.store.store import Store


class _Locked(Exception):
    pass


def listed(store: Store, of_kinds: Iterable[Kind] = kinds.REMOVABLE) -> list[Path]:
    """The entries of these kinds. A folder that the user has replaced with a link is left out."""
    folders = {kind: store.root / kind for kind in of_kinds}
    return [
        entry
        for kind, folder in folders.items()
        if folder.is_dir() and not folder.is_symlink()
        for entry in sorted(folder.iterdir())
        if kinds.is_ours(kind, entry.name) and entry.is_symlink() == (kind in kinds.LINKS)
    ]


def verify(store: Store, thorough: bool = True) -> dict[Path, str]:
    """What is wrong with each damaged entry. The next run that needs one replaces it."""
    found = {}
    for entry in listed(store, (Kind.DOWNLOADS, *kinds.SEALED)):
        if not entry.name.startswith(kinds.DOOMED) and store.holds.take(entry):
            found[entry] = store.damage(Kind(entry.parent.name), entry.name, thorough)
    return {entry: damage for entry, damage in found.items() if damage}


def is_in_use(store: Store, entry: Path) -> bool:
    with _claim(store, entry, only_asking=True) as is_free:
        return not is_free


def remove(store: Store, entry: Path) -> bool:
    """Removes an entry unless a running rocforge uses it, and says whether it did."""
    try:
        with store.writing(), _claim(store, entry) as is_free:
            if is_free:
                trees.discard(entry)
                store.path(Kind.INVENTORIES, f"{entry.parent.name}-{entry.name}").unlink()
            return is_free
    except FileNotFoundError:  # it has no inventory, or its run has just removed it
        return not os.path.lexists(entry)


def clear(store: Store, of_kinds: Iterable[Kind] = kinds.REMOVABLE) -> tuple[int, list[Path]]:
    """Returns how many entries of these kinds it removed, and those that are in use."""
    found = listed(store, [kind for kind in of_kinds if kind != Kind.INVENTORIES])
    in_use = [entry for entry in found if not remove(store, entry)]
    for record in listed(store, [Kind.INVENTORIES]):
        if not store.root.joinpath(*record.name.split("-")).exists():
            remove(store, record)
    return len(found) - len(in_use), in_use


@contextlib.contextmanager
def _claim(store: Store, entry: Path, only_asking: bool = False) -> Iterator[bool]:
    def give_up() -> None:
        raise _Locked

    with contextlib.ExitStack() as stack:
        try:
            if name := kinds.lock_name(Kind(entry.parent.name), entry.name):
                lock = store.path(Kind.LOCKS, name)
                if not only_asking:
                    store.folder(Kind.LOCKS)
                if not only_asking or os.access(lock, os.W_OK):
                    stack.enter_context(locks.exclusive(lock, give_up))
            is_free = stack.enter_context(locks.unless_held(entry))
        except _Locked:
            is_free = False
        yield is_free
