import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rocforge.core.errors import UsageError
from rocforge.store import trees
from rocforge.store.keys import key_of, tree_digest
from rocforge.store.store import Store


def test_a_failed_result_is_absent(tmp_path):
    def fail(folder):
        (folder / "half").touch()
        raise RuntimeError

    store = Store(tmp_path)
    with pytest.raises(RuntimeError):
        store.ensure("things", "key", fail)
    assert not list(tmp_path.rglob("half"))
    assert not store.path("things", "key").exists()


def test_a_killed_run_leaves_nothing_that_is_used(tmp_path):
    code = """
import os, pathlib, sys
from rocforge.store.store import Store
def make(folder):
    (folder / "half").touch()
    os.kill(os.getpid(), 9)
Store(pathlib.Path(sys.argv[1])).ensure("things", "key", make)
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == -9
    entry = Store(tmp_path).ensure("things", "key", lambda folder: (folder / "whole").touch())
    assert [path.name for path in entry.iterdir()] == ["whole"]


def test_runs_at_once_make_a_result_once(tmp_path):
    made = []

    def make(folder):
        made.append(folder)
        time.sleep(0.1)
        (folder / "result").touch()

    def run(_):
        return (Store(tmp_path).ensure("things", "key", make) / "result").exists()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(4)))
    assert len(made) == 1


def test_a_link_follows_the_latest_entry_and_survives_a_move(tmp_path):
    store = Store(tmp_path / "old")
    for key in ("one", "two"):
        store.link("prefix", "name", store.ensure("things", key, lambda _: None))
    (tmp_path / "old").rename(tmp_path / "new")
    moved = Store(tmp_path / "new")
    assert moved.path("prefix", "name").resolve() == moved.path("things", "two")


def test_a_home_that_cannot_be_made_is_named(write):
    with pytest.raises(UsageError, match="cannot create") as failure:
        Store(write("a file", "")).folder("logs")
    assert "ROCFORGE_HOME" in failure.value.hint


def test_keys_tell_inputs_apart():
    assert key_of({"a": 1, "b": 2}) == key_of({"b": 2, "a": 1})
    assert len({key_of("ab", "c"), key_of("a", "bc"), key_of("c", "ab")}) == 3


def test_a_tree_digest_sees_contents_names_and_modes_but_not_times(tmp_path, write):
    file = write("tree/a", "one")
    digests = [tree_digest(tmp_path / "tree")]
    file.touch()
    write("tree/.git/index", "ignored")
    assert tree_digest(tmp_path / "tree") == digests[0]
    for change in (
        lambda: file.write_text("two"),
        lambda: file.chmod(0o755),
        lambda: file.rename(file.with_name("b")),
    ):
        change()
        digests.append(tree_digest(tmp_path / "tree"))
    assert len(set(digests)) == 4


def test_sync_swaps_files_and_folders(tmp_path, write):
    for name in ("one/a", "one/b/c/d", "other/a/e", "other/b"):
        write(name, name)
    trees.sync(tmp_path / "other", tmp_path / "one")
    assert trees.differences(tmp_path / "other", tmp_path / "one") == []


def test_sync_touches_only_what_differs_and_never_a_shared_file(tmp_path, write):
    for name, text in {"same": "1", "changed": "old", "gone": "x"}.items():
        write(f"old/{name}", text)
    for name, text in {"same": "1", "changed": "new", "dir/added": "y"}.items():
        write(f"new/{name}", text)
    old, new, work = (tmp_path / name for name in ("old", "new", "work"))
    trees.clone(old, work)
    assert trees.differences(work, new) == ["changed", "dir/added", "gone"]
    trees.sync(new, work)
    assert trees.differences(work, new) == []
    assert (work / "same").samefile(old / "same")
    assert (old / "changed").read_text() == "old"
