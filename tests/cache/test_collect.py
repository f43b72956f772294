import os

import pytest

from rocforge.core.errors import UsageError
from rocforge.store import collect, entries, trees
from rocforge.store.store import Store
from rocforge.workflows import why

SIZE = 200_000


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


@pytest.fixture
def add(store):
    """Adds an entry that nobody uses, last used at the time of its number."""

    def add(kind, number, make=lambda folder: (folder / "data").write_bytes(os.urandom(SIZE))):
        entry = store.ensure(kind, f"{number:020}", make)
        store.holds.release(entry)
        os.utime(entry, (number, number))
        return entry

    return add


def test_the_least_recently_used_goes_first_and_a_source_build_last(store, add):
    build, used, old, new = add("builds", 1), add("bases", 2), add("bases", 3), add("bases", 4)
    assert store.has("bases", used.name)
    store.holds.release(used)
    assert [e.path for e in collect.collect(store, 0, dry=True)[0]] == [old, new, used, build]
    removed, left = collect.collect(store, int(3.5 * SIZE))
    assert [entry.path for entry in removed] == [old]
    assert entries.listed(store, ["bases"]) == [used, new]
    assert left == collect.size(collect.survey(store))


def test_a_shared_file_counts_once_and_until_its_last_entry_goes(store, add):
    base = add("bases", 1)
    clone, other = add("overlays", 2, lambda folder: trees.clone(base, folder)), add("bases", 3)
    assert 2 * SIZE < collect.size(collect.survey(store)) < 3 * SIZE
    assert [entry.path for entry in collect.collect(store, int(1.5 * SIZE))[0]] == [base, clone]
    assert other.exists()


def test_what_is_linked_or_in_use_is_spared(store, add, tmp_path):
    linked, used, _ = (add("toolchains", number) for number in (1, 2, 3))
    store.link("prefix", "mine", linked)
    running = Store(tmp_path)
    assert running.has("toolchains", used.name)
    with running.lock("work", "0" * 20), running.scratch() as scratch:
        work = running.folder("work", "0" * 20)
        collect.collect(store, 0)
        spared = {entry.path: entry.spared for entry in collect.survey(store)}
    assert spared == {linked: "linked", used: "in use", work: "in use", scratch: "in use"}


def test_what_a_killed_run_left_goes_whatever_the_limit(store, add):
    kept = add("bases", 1)
    for left in (f"staging/bases-{2:020}", "staging/scratch-1", "bases/.doomed-1"):
        store.folder(left)
    collect.collect(store, 10**12)
    assert [entry.path for entry in collect.survey(store)] == [kept]


@pytest.mark.parametrize("empty", [lambda store: collect.collect(store, 0), entries.clear])
def test_only_what_rocforge_made_is_removed(store, add, write, tmp_path, empty):
    made, key = add("bases", 1), "0" * 20
    names = [f"edits/{key}/a.cpp", f"backup/{key}/a", "bases/mine/a", "logs/notes", "prefix/a", "a"]
    own = [write(f"store-1/{name}", "mine") for name in names]
    own += [write(f"elsewhere/{key}/a", "mine")]
    store.path("bases", key).symlink_to(own[-1].parent)
    (store.root / "work").symlink_to(tmp_path / "elsewhere")
    empty(store)
    assert not made.exists()
    assert [file.read_text() for file in own] == ["mine"] * len(own)


def test_the_toolchain_of_a_linked_dialect_is_spared(store, add, toolchain, dialect):
    needed, other = store.folder("toolchains", toolchain.key), add("toolchains", 1)
    store.link("dialect", "mine", add("dialects", 2, lambda folder: trees.clone(dialect, folder)))
    assert [entry.path for entry in collect.collect(store, 0)[0]] == [other]
    assert needed.exists()


def test_sizes_are_read_as_people_write_them():
    sizes = {"0": 0, "500M": 500_000_000, "10 gb": 10**10, "1.5GiB": 3 << 29, "12B": 12}
    assert {text: collect.parse_size(text) for text in sizes} == sizes
    for text in ("", "-1G", "ten", "1X", "1e9"):
        with pytest.raises(UsageError, match="not a size"):
            collect.parse_size(text)


def test_why_names_each_input_that_differs():
    old = {"base": "a", "patches": [["p", "1"], ["q", "2"]], "rocm": {"chip": "gfx950", "x": 1}}
    new = {"base": "a", "patches": [["p", "3"], ["r", "4"]], "rocm": {"chip": "gfx1250", "x": 1}}
    assert why.differences(old, new) == [
        "patches.p: 1 -> 3",
        "patches.q: removed",
        "patches.r: added, as 4",
        "rocm.chip: gfx950 -> gfx1250",
    ]
    assert why.differences(old, old | {"patches": old["patches"][::-1]}) == [
        "patches: in another order"
    ]
