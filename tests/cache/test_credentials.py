"""Where credentials may go. The other machine is a name that only our own proxy ever sees."""

import pytest

from rocforge.core.errors import BuildError, UsageError
from rocforge.core.redaction import TOKEN_VARIABLE

SECRET = "s3cret-s3cret"
ELSEWHERE = "http://cache.invalid"


@pytest.fixture(autouse=True)
def _the_server_is_the_proxy_too(server, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, server.address.removesuffix("/team"))
    monkeypatch.setenv("no_proxy", "")


@pytest.mark.parametrize(
    ("address", "token"),
    [
        (ELSEWHERE, SECRET),
        ("HTTP://localhost.invalid", SECRET),
        ("http://127.0.0.1.invalid", SECRET),
        ("http://127.0.0.1@cache.invalid", SECRET),
        (f"http://me:{SECRET}@cache.invalid", ""),
        (f"http://:{SECRET}@cache.invalid", ""),
        (f"{ELSEWHERE}?sig={SECRET}", ""),
    ],
)
def test_plain_http_to_another_machine_takes_none(
    machine, server, thing, monkeypatch, address, token
):
    monkeypatch.setenv(TOKEN_VARIABLE, token)
    with pytest.raises(UsageError, match="plain HTTP to another machine") as failure:
        thing.get(machine("first", cache=address))
    assert SECRET not in failure.value.with_hint()
    assert not server.requests


def test_without_any_it_works_and_netrc_is_not_read(machine, server, thing, write):
    write("NETRC", f"default login me password {SECRET}\n")
    first = machine("first", cache=ELSEWHERE)
    thing.get(first)
    assert first.cache.push("dialects", thing.key)
    assert {(path[:20], header) for _, path, header in server.requests} == {(ELSEWHERE, None)}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_takes_no_proxy(machine, server, thing, monkeypatch, host):
    monkeypatch.setenv(TOKEN_VARIABLE, SECRET)
    thing.get(machine("first", cache=server.address.replace("127.0.0.1", host)))
    [(_, path, header)] = server.requests
    assert (path[:6], header) == ("/team/", f"Bearer {SECRET}")  # a proxy gets the whole address


@pytest.mark.parametrize("status", [307, 308])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_token_follows_a_redirect_only_within_its_origin(
    machine, server, thing, monkeypatch, method, host, status
):
    monkeypatch.setenv(TOKEN_VARIABLE, SECRET)
    forge = machine("first")
    thing.get(forge)
    server.ways.append((status, server.address.replace("127.0.0.1", host) + "/moved"))
    if method == "PUT":
        forge.cache.push("dialects", thing.key, force=True)
        assert len(server.files["/team/moved"]) > len(thing.data)
    else:
        assert not forge.cache.has("dialects", thing.key)
    header = f"Bearer {SECRET}" if host == "127.0.0.1" else None
    assert server.requests[-1] == (method, "/team/moved", header)


@pytest.mark.parametrize(
    ("location", "times", "message"),
    [(f"{ELSEWHERE}/moved", 1, "to plain HTTP on another machine"), ("/again", 10, "without end")],
)
def test_a_redirect_that_is_not_followed(machine, server, thing, location, times, message):
    forge = machine("first")
    thing.get(forge)
    server.requests.clear()
    server.ways += [(307, location)] * times
    with pytest.raises(BuildError, match=message):
        forge.cache.push("dialects", thing.key, force=True)
    assert len(server.requests) == times


@pytest.fixture
def aws_keys(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "team")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)


def test_a_bucket_has_the_same_rules(machine, server, thing, aws_keys, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", ELSEWHERE)
    with pytest.raises(UsageError, match="plain HTTP to another machine"):
        thing.get(machine("first", cache="s3://bucket"))
    assert not server.requests

    monkeypatch.setenv("AWS_ENDPOINT_URL", server.address)
    thing.get(machine("first", cache="s3://bucket"))
    [(_, path, header)] = server.requests
    assert path.startswith("/team/bucket/v1/")
    assert "Credential=team/" in header


def test_without_keys_a_bucket_is_asked_anonymously(machine, server, thing, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.address)
    thing.get(machine("first", cache="s3://bucket"))
    assert [header for *_, header in server.requests] == [None]
