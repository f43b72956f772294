"""Lists, verifies and removes entries. Only what rocforge made counts as one."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rocforge.store import Store, layout, locks, trees


class _Locked(Exception):
    pass


def entries(store: Store, kinds: Iterable[str] = layout.KINDS) -> list[Path]:
    """A folder that the user has replaced with a link to somewhere else is the user's."""
    folders = [store.root / kind for kind in kinds]
    return [
        entry
        for folder in folders
        if folder.is_dir() and not folder.is_symlink()
        for entry in sorted(folder.iterdir())
        if layout.is_ours(folder.name, entry.name)
        and entry.is_symlink() == (folder.name in layout.LINKS)
    ]


def verify(store: Store, thorough: bool = True) -> dict[Path, str]:
    """What is wrong with each damaged entry. The next run that needs one replaces it."""
    found = {}
    for entry in entries(store, ("downloads", *layout.SEALED)):
        if not entry.name.startswith(layout.DOOMED) and store.holds.take(entry):
            found[entry] = store.damage(entry.parent.name, entry.name, thorough)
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
                store.path("inventories", f"{entry.parent.name}-{entry.name}").unlink()
            return is_free
    except FileNotFoundError:  # it has no inventory, or its run has just removed it
        return not os.path.lexists(entry)


def clear(store: Store, kinds: Iterable[str] = layout.KINDS) -> tuple[int, list[Path]]:
    """Returns how many entries of these kinds it removed, and those that are in use."""
    listed = entries(store, [kind for kind in kinds if kind != "inventories"])
    in_use = [entry for entry in listed if not remove(store, entry)]
    for record in entries(store, ["inventories"]):
        if not store.path(*record.name.split("-")).exists():
            remove(store, record)
    return len(listed) - len(in_use), in_use


@contextlib.contextmanager
def _claim(store: Store, entry: Path, only_asking: bool = False) -> Iterator[bool]:
    def give_up() -> None:
        raise _Locked

    with contextlib.ExitStack() as stack:
        try:
            if name := layout.lock_name(entry.parent.name, entry.name):
                lock = store.path("locks", name)
                if not only_asking:
                    store.folder("locks")
                if not only_asking or os.access(lock, os.W_OK):
                    stack.enter_context(locks.exclusive(lock, give_up))
            is_free = stack.enter_context(locks.unless_held(entry))
        except _Locked:
            is_free = False
        yield is_free
