"""The shared cache, in a folder and on a real server on loopback."""

import base64
import hashlib
import io
import os
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
import zstandard

from rocforge.core.errors import BuildError, UsageError
from rocforge.core.redaction import TOKEN_VARIABLE
from rocforge.store import contents, inventory, kinds
from rocforge.store.keys import tree_digest

SECRET = "s3cret-s3cret"


@pytest.fixture
def pushed(machine, server, thing):
    """The server's name for the entry, which one machine has built and pushed."""
    first = machine("first")
    thing.get(first)
    assert first.cache.push("dialects", thing.key)
    [name] = server.files
    server.requests.clear()
    return name


@pytest.mark.parametrize("kind", kinds.SHARED)
def test_what_one_machine_pushes_another_need_not_build(machine, thing, kind):
    first, second = machine("first"), machine("second")
    built = thing.get(first, kind)
    assert first.cache.push(kind, thing.key)
    assert not first.cache.push(kind, thing.key)
    assert tree_digest(thing.get(second, kind)) == tree_digest(built)
    assert (thing.builds, second.reporter.warnings) == (1, [])
    assert second.store.damage(kind, thing.key, thorough=True) == ""


@pytest.mark.parametrize("spelling", ["{}/a cache", "file://{}/a%20cache/", "~/a cache"])
def test_a_folder_is_a_cache_too(machine, thing, tmp_path, monkeypatch, spelling):
    monkeypatch.setenv("HOME", str(tmp_path))
    first = machine("first", cache=spelling.format(tmp_path))
    thing.get(first)
    first.cache.push("dialects", thing.key)
    thing.get(machine("second", cache=str(tmp_path / "a cache")))
    assert thing.builds == 1


@pytest.mark.parametrize(
    ("ways", "said"),
    [
        ([403], "answered 403"),
        ([404], "answered 404"),
        ([500], "answered 500"),
        (["hang-up"], "did not answer"),
        (["cut", "cut"], "the transfer was cut"),
        (["cut-silently"], "cut short"),
    ],
)
def test_a_failed_pull_is_named_and_the_entry_is_built(machine, server, thing, pushed, ways, said):
    server.ways += ways
    forge = machine("second")
    thing.get(forge)
    assert thing.builds == 2
    assert said in " ".join(forge.reporter.warnings + forge.reporter.notes)


def test_a_cut_transfer_gets_a_second_try(machine, server, thing, pushed):
    server.ways.append("cut")
    thing.get(machine("second"))
    assert thing.builds == 1


def test_a_server_that_is_down_is_waited_for_once(machine, server, thing):
    server.ways.append("hang-up")
    forge = machine("first")
    thing.get(forge, "bases")
    thing.get(forge, "toolchains")
    assert len(server.requests) == 1


def test_offline_asks_no_cache(machine, server, thing, pushed):
    thing.get(machine("second", offline=True))
    assert (thing.builds, server.requests) == (2, [])


def _flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def _repack(change):
    return lambda data: zstandard.compress(change(zstandard.decompress(data, 1 << 20)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: _flip(data, 30_000),
        lambda data: _flip(data, len(data) - 1),
        lambda _: b"<html>Please sign in</html>",
        lambda _: b"",
        _repack(lambda tar: _flip(tar, 30_000)),
        _repack(lambda tar: tar[:1024]),
        _repack(lambda tar: tar.replace(b'"key":"ab', b'"key":"cd')),
        _repack(lambda tar: tar.replace(b'"schema":1', b'"schema":7')),
    ],
)
def test_a_corrupt_entry_is_built_and_the_next_push_mends_it(
    machine, server, thing, pushed, damage
):
    sound = server.files[pushed]
    server.files[pushed] = damage(sound)
    forge = machine("second")
    thing.get(forge)
    assert thing.builds == 2
    assert "must be built instead" in forge.reporter.warnings[0]
    assert forge.cache.push("dialects", thing.key)
    assert server.files[pushed] == sound


def _crafted(key, listed, members, needs=None):
    """An archive whose list and members need not agree. A member that is text is a link."""
    files = {
        name: inventory.File("link", 0, what)
        if isinstance(what, str)
        else inventory.File("file", len(what), hashlib.sha256(what).hexdigest())
        for name, what in listed.items()
    }
    index = msgspec.json.encode(contents.Contents(1, "dialects", key, needs or {}, files))
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as tar:
        for name, what in {contents.NAME: index, **members}.items():
            member = tarfile.TarInfo(f"top/{name}")
            if isinstance(what, str):
                member.type, member.linkname, what = tarfile.SYMTYPE, what, b""
            member.size = len(what)
            tar.addfile(member, io.BytesIO(what))
    return zstandard.compress(out.getvalue())


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize(
    "files",
    [
        {"../../../../escaped": b"x"},
        {"TMP/escaped": b"x"},
        {"door": "TMP", "door/escaped": b"x"},
        {"door": "../../../..", "door/escaped": "x"},
        {"escaped": "TMP"},
        {"a/up": "..", "escaped": "a/up/.."},
    ],
)
def test_an_archive_cannot_reach_outside_its_folder(
    machine, server, thing, pushed, tmp_path, files, is_listed
):
    def place(text):
        return text.replace("TMP", str(tmp_path)) if isinstance(text, str) else text

    files = {place(name): place(what) for name, what in files.items()}
    server.files[pushed] = _crafted(thing.key, files if is_listed else {}, files)
    forge = machine("second")
    thing.get(forge)
    assert thing.builds == 2
    assert ("its folder" if is_listed else "its list") in forge.reporter.warnings[0]
    assert not [top for top, folders, names in os.walk(tmp_path) if "escaped" in folders + names]


@pytest.mark.parametrize("family", ["GLIBC", "GLIBCXX"])
def test_an_entry_for_a_newer_host_is_not_used(machine, server, thing, pushed, family):
    server.files[pushed] = _crafted(thing.key, {}, {}, needs={family: "99.1"})
    forge = machine("second")
    thing.get(forge)
    assert f"{family}_99.1, and this host has {family}_" in forge.reporter.warnings[0]
    assert not forge.cache.push("dialects", thing.key)


@pytest.mark.parametrize("on_server", [True, False])
def test_two_pushes_at_once_leave_one_sound_entry(machine, server, thing, tmp_path, on_server):
    settings = {} if on_server else {"cache": str(tmp_path / "cache")}
    forges = [machine(name, **settings) for name in ("first", "second")]
    for forge in forges:
        thing.get(forge)
    server.before_put = threading.Barrier(2, timeout=60).wait
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(lambda f: f.cache.push("dialects", thing.key, force=True), forges))
    thing.get(machine("third", **settings))
    assert thing.builds == 2
    assert len(server.files or list(tmp_path.glob("cache/*/*/*"))) == 1


@pytest.mark.parametrize("status", [403, 302, 507])
def test_a_refused_push_fails(machine, server, thing, status):
    forge = machine("first")
    thing.get(forge)
    server.ways += [404, status]
    with pytest.raises(BuildError, match=f"cannot push .* answered {status}"):
        forge.cache.push("dialects", thing.key)


def test_a_damaged_entry_is_not_pushed(machine, server, thing):
    forge = machine("first")
    tool = thing.get(forge) / "bin/tool"
    before = tool.stat()
    tool.write_bytes(_flip(thing.data, 7))
    os.utime(tool, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(BuildError, match="bin/tool has changed"):
        forge.cache.push("dialects", thing.key)
    assert not server.files


@pytest.mark.parametrize("where", ["token", "password", "query"])
def test_credentials_reach_the_server_and_nothing_else(machine, server, thing, monkeypatch, where):
    address, expected = server.address, f"Bearer {SECRET}"
    if where == "token":
        monkeypatch.setenv(TOKEN_VARIABLE, SECRET + "\n")
    elif where == "password":
        address = address.replace("://", f"://me:{SECRET}@")
        expected = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    else:
        address, expected = f"{address}?sig={SECRET}", f"?sig={SECRET}"
    forge = machine("first", cache=address)
    server.ways += [403, "hang-up"]
    thing.get(forge)
    with pytest.raises(BuildError) as failure:
        forge.cache.push("dialects", thing.key)
    forge.cache.push("dialects", thing.key)
    with forge.step("A build that shows its settings") as step:
        step.run(["sh", "-c", f'echo "$0" "${TOKEN_VARIABLE}"', address])

    assert all(f"{path} {header}".count(expected) for _, path, header in server.requests)
    said = [*forge.reporter.notes, *forge.reporter.warnings, str(failure.value), failure.value.hint]
    stored = [path.read_bytes() for path in forge.store.root.rglob("*") if path.is_file()]
    assert not [text for text in [*map(str.encode, said), *stored] if SECRET.encode() in text]


@pytest.mark.parametrize(
    "address",
    [
        f"s3://me:{SECRET}@bucket",
        f"ftp://me:{SECRET}@host",
        f"https://me:{SECRET}/x@host",
        "http://",
    ],
)
def test_a_bad_address_is_refused_without_being_shown(new_forge, address):
    with pytest.raises(UsageError, match="ROCFORGE_CACHE") as failure:
        _ = new_forge(cache=address).cache
    assert SECRET not in str(failure.value)
