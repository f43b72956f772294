"""Once a key is trusted, nothing else's entries or records are used."""

import hashlib
import shutil
import stat
from pathlib import Path

import pytest
import zstandard

from rocforge.core import bundled
from rocforge.core.errors import UsageError
from rocforge.core.settings import Settings
from rocforge.store import kinds
from rocforge.store.cache import signatures
from rocforge.store.kinds import Kind

RECORDS = (Kind.READS, Kind.SUBSTITUTES)


@pytest.fixture
def push(machine, thing):
    def push(name, kind="dialects", **settings):
        forge = machine(name, **settings)
        thing.get(forge, kind)
        return forge.cache.push(kind, thing.key)

    return push


@pytest.fixture
def refusal(machine, thing):
    """Why a new machine builds the entry in place of pulling it. Empty if it pulls it."""

    def refusal(name, kind="dialects", **settings):
        forge, before = machine(name, **settings), thing.builds
        thing.get(forge, kind)
        assert thing.builds - before == len(forge.reporter.warnings)
        return "".join(forge.reporter.warnings)

    return refusal


@pytest.mark.parametrize("kind", kinds.SHARED)
def test_an_unsigned_entry_is_refused_until_a_push_signs_it(push, refusal, new_key, kind):
    signing, trusting = new_key()
    assert push("unsigned", kind)
    assert "it is not signed" in refusal("early", kind, **trusting)
    assert push("unsigned", kind, **signing)
    assert not push("unsigned", kind, **signing)
    assert not refusal("late", kind, **trusting)
    assert not refusal("without keys", kind)


def test_whoever_signs_does_not_pull_unsigned_entries(push, refusal, new_key):
    push("unsigned")
    assert "it is not signed" in refusal("signer", **new_key()[0])


def test_any_of_several_keys_will_do_and_one_can_be_retired(push, refusal, new_key):
    (old_signing, old), (new_signing, new) = new_key("old"), new_key("new")
    both = {"cache_trusted_keys": ",".join([*old.values(), *new.values()])}
    push("first", **old_signing)
    assert not refusal("a", **both)
    assert f"signed by {old['cache_trusted_keys']}, which is not trusted" in refusal("b", **new)
    assert not push("first", **new_signing, **both)
    assert push("first", **new_signing)
    assert not refusal("c", **new)


@pytest.mark.parametrize("change", ["file", "file and hash", "link", "mode"])
def test_a_changed_entry_is_refused_and_replaced(server, thing, push, refusal, new_key, change):
    signing, trusting = new_key()
    push("first", **signing)
    [(name, sound)] = server.files.items()
    other = thing.data[::-1]
    hashes = tuple(hashlib.sha256(data).hexdigest().encode() for data in (thing.data, other))
    tar = original = zstandard.decompress(sound, 1 << 20)
    for old, new in {
        "file": [(thing.data, other)],
        "file and hash": [(thing.data, other), hashes],
        "link": [(b'"bin/tool",', b'"bin/evil",')],
        "mode": [(b'"program"', b'"file"   ')],
    }[change]:
        tar = tar.replace(old, new)
    assert tar != original
    server.files[name] = zstandard.compress(tar)
    said = "bin/tool is corrupt" if change == "file" else "changed after it was signed"
    assert said in refusal("second", **trusting)
    assert push("second", **signing)
    assert server.files[name] == sound


def test_a_signed_entry_cannot_stand_for_another(server, push, refusal, new_key):
    signing, trusting = new_key()
    push("first", **signing)
    [(name, entry)] = server.files.items()
    server.files[name.replace("dialects", "cores")] = entry
    assert "changed after it was signed" in refusal("second", "cores", **trusting)


@pytest.mark.parametrize("kind", RECORDS)
def test_records_are_signed_too(machine, server, new_key, kind):
    signing, trusting = new_key()
    plain, signer, reader = machine("a"), machine("b", **signing), machine("c", **trusting)
    plain.cache.push_record(kind, "key", b"[1]")
    assert reader.cache.pull_record(kind, "key") == b""
    assert "it is not signed" in reader.reporter.warnings[0]

    signer.cache.push_record(kind, "key", b"[1]")
    plain.cache.push_record(kind, "key", b"[1]")  # which must not strip the signature
    assert reader.cache.pull_record(kind, "key") == plain.cache.pull_record(kind, "key") == b"[1]"

    [(name, record)] = server.files.items()
    server.files = {name: record.replace(b"[1]", b"[2]"), name.replace("key", "other"): record}
    assert [reader.cache.pull_record(kind, key) for key in ("key", "other")] == [b"", b""]


def test_unsigned_parts_are_warned_of_once(machine, new_key):
    first, second = machine("first"), machine("second", **new_key()[1])
    for key in ("ab" * 10, "cd" * 10):
        first.store.ensure(Kind.OBJECTS, key, lambda folder: (folder / "a.o").touch())
        first.cache.push(Kind.OBJECTS, key)
        assert not second.store.find(Kind.OBJECTS, key)
    assert len(second.reporter.warnings) == 1


def test_a_released_entry_is_refused_only_once_a_key_is_trusted(machine, new_key, tmp_path):
    cache = shutil.copytree(bundled.CHECKOUT / "tests/released/format-1/cache", tmp_path / "cache")
    assert machine("a", cache=str(cache)).store.find(Kind.TOOLCHAINS, "ab" * 10)
    assert not machine("b", cache=str(cache), **new_key()[1]).store.find(Kind.TOOLCHAINS, "ab" * 10)


def test_a_push_that_would_be_refused_is_not_made(server, push, new_key):
    with pytest.raises(UsageError, match="what you push unsigned would be refused"):
        push("first", **new_key()[1])
    assert not server.files


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "as the setting itself"])
def test_a_key_may_be_saved_or_pasted_in_any_way(push, refusal, new_key, encoding):
    signing, trusting = new_key()
    file = Path(signing["cache_signing_key"])
    text = file.read_text().replace("\n", " \r\n")
    if encoding.startswith("utf"):
        file.write_bytes(text.encode(encoding))
    push("first", cache_signing_key=str(file) if encoding.startswith("utf") else text)
    assert not refusal("second", cache_trusted_keys=f' "{trusting["cache_trusted_keys"]}",\r\n')


SECRET = "5e" * 32


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("cache_trusted_keys", f"rocforge-private-{SECRET}", "is a private key"),
        ("cache_trusted_keys", SECRET, "word 1 .* is not a public key"),
        ("cache_trusted_keys", " , ", "not a public key"),
        ("cache_signing_key", SECRET, "no file that can be read"),
        ("cache_signing_key", f"rocforge-private-{SECRET[:-1]}", "no whole private key"),
        ("cache_signing_key", "/dev/zero", "no whole private key"),
    ],
)
def test_a_bad_key_is_an_error_that_does_not_show_it(machine, name, value, message):
    with pytest.raises(UsageError, match=message) as failure:
        _ = machine("first", **{name: value}).cache
    assert SECRET[:8] not in failure.value.with_hint()


def test_keys_in_invokes_configuration_are_not_silently_ignored():
    with pytest.raises(UsageError, match="cannot be in Invoke's configuration"):
        Settings.load({"cache_trusted_keys": ["rocforge-public-"]})


def test_the_private_key_reaches_no_log(machine):
    forge = machine("first", cache_signing_key=f"rocforge-private-{SECRET}")
    with forge.step("A build that shows its settings") as step:
        step.run(["echo", forge.settings.cache_signing_key])
    assert SECRET[:8] not in step.log_path.read_text() + repr(forge.settings)


def test_keygen_writes_a_private_file_and_never_replaces_one(rocforge, new_forge, tmp_path):
    made = rocforge("cache.keygen", HOME=tmp_path)
    file = tmp_path / ".config/rocforge/signing-key"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "private-" not in made.stdout + made.stderr
    with pytest.raises(UsageError, match="File exists"):
        signatures.generate(str(file))
    keys = signatures.Keys.of(new_forge(cache_signing_key=str(file)).settings)
    assert keys.trusted == (made.stdout.strip(),)
