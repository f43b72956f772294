"""The cache on real servers: Debian's nginx, configured as the manual says, and rclone's S3."""

import contextlib
import datetime
import ipaddress
import random
import re
import socket
import subprocess
import time
from types import SimpleNamespace

import pytest
import zstandard
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rocforge.bases.debian import programs
from rocforge.core import bundled
from rocforge.core.errors import BuildError
from rocforge.core.redaction import TOKEN_VARIABLE
from rocforge.inputs.sources import conda
from rocforge.store.keys import key_of, tree_digest
from rocforge.store.kinds import Kind

# Debian's rclone is too old to serve S3.
RCLONE = conda.Package(
    "linux-64/rclone-1.73.3-h519d9b9_0.conda",
    "62d4238a154f04d6c925a80912dc4c7622e7366c8395f6ed819466c99c778dd1",
)
# What Debian's nginx.conf would give, for an nginx that is not installed.
AROUND_THE_SERVER = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    %s
}
"""
SECRET = "s3cret-s3cret"
LARGE = "cd" * 10


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def listening(argv, port, log):
    with log.open("w") as output, subprocess.Popen(argv, stderr=output, env={}) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if not client.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.02)
            assert server.poll() is None, log.read_text()
            yield
        finally:
            server.kill()


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """A folder with a certificate for loopback, which is trusted, and its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.timezone.utc)
    name, day = x509.Name.from_rfc4514_string("CN=cache"), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (tmp_path / "cache.crt").write_bytes(signed.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (tmp_path / "cache.key").write_bytes(private)
    for variable in ("REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE"):
        monkeypatch.setenv(variable, str(tmp_path / "cache.crt"))
    return tmp_path


@pytest.fixture(scope="module")
def nginx_program(forge):
    return programs.ensure(forge, "nginx", ["nginx"]) / "usr/sbin/nginx"


@pytest.fixture
def start_nginx(nginx_program, certificate, tmp_path, monkeypatch):
    """Runs the manual's configuration, with our port and folders, and with one text replaced."""
    monkeypatch.setenv(TOKEN_VARIABLE, "WRITE_TOKEN")

    def start(old="", new=""):
        manual, port = (bundled.CHECKOUT / "docs/cache.md").read_text(), free_port()
        [text] = re.findall(r"```nginx\n(.*?)```", manual, re.DOTALL)
        assert old in text
        text = text.replace(old, new).replace("443", f"127.0.0.1:{port}")
        text = re.sub("/(etc|srv)/rocforge", str(tmp_path), text)
        (tmp_path / "nginx.conf").write_text(AROUND_THE_SERVER % text)
        argv = [nginx_program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        servers.enter_context(listening(argv, port, tmp_path / "nginx.log"))
        address = f"https://127.0.0.1:{port}/team"
        return SimpleNamespace(address=address, folder=tmp_path / "entries/team")

    with contextlib.ExitStack() as servers:
        yield start


@pytest.fixture
def nginx(start_nginx):
    return start_nginx()


@pytest.fixture(scope="module")
def rclone(forge):
    def fetch(folder):
        [archive] = conda.fetch(forge, [RCLONE])
        with conda.unpacked(forge, RCLONE, archive) as files:
            (files / "bin").rename(folder / "bin")

    return (
        forge.store.ensure(Kind.ENGINES, key_of(RCLONE.file, RCLONE.sha256), fetch) / "bin/rclone"
    )


@pytest.fixture
def s3(rclone, certificate, tmp_path, monkeypatch):
    port, buckets = free_port(), tmp_path / "buckets"
    (buckets / "ours").mkdir(parents=True)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "team")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    argv = [rclone, "serve", "s3", buckets, f"--addr=127.0.0.1:{port}", f"--auth-key=team,{SECRET}"]
    argv += [f"--cert={certificate}/cache.crt", f"--key={certificate}/cache.key"]
    argv += ["--config=", f"--cache-dir={tmp_path}/rclone", "--dir-cache-time=0"]
    with listening(argv, port, tmp_path / "rclone.log"):
        yield SimpleNamespace(address="s3://ours/a team/", folder=buckets / "ours/a team")


@pytest.fixture(params=["nginx", "s3"])
def either(request, forge):
    return request.getfixturevalue(request.param)


@pytest.fixture
def with_large_entry(machine):
    """A machine with an entry that no socket's buffer holds, and that goes to S3 in parts."""

    def with_large_entry(address):
        forge, data = machine("first", cache=address), random.Random(2).randbytes(20_000_000)
        forge.store.ensure(Kind.BASES, LARGE, lambda folder: (folder / "large").write_bytes(data))
        return forge

    return with_large_entry


def test_what_is_pushed_can_be_pulled(either, with_large_entry, machine):
    first, second = with_large_entry(either.address), machine("second", cache=either.address)
    assert first.cache.push(Kind.BASES, LARGE)
    assert not first.cache.push(Kind.BASES, LARGE)
    assert (either.folder / f"v1/bases/{LARGE}.tar.zst").exists()
    pulled = second.store.find(Kind.BASES, LARGE)
    assert tree_digest(pulled) == tree_digest(first.store.path(Kind.BASES, LARGE))
    assert first.reporter.warnings == second.reporter.warnings == []


def test_an_unsigned_or_changed_entry_is_refused(either, machine, thing, new_key):
    signing, trusting = new_key()

    def warnings_of(name, **keys):
        thing.get(forge := machine(name, cache=either.address, **keys))
        return "".join(forge.reporter.warnings)

    assert not warnings_of("first")
    machine("first", cache=either.address).cache.push(Kind.DIALECTS, thing.key)
    assert "it is not signed" in warnings_of("second", **trusting)

    signer = machine("second", cache=either.address, **signing)
    assert signer.cache.push(Kind.DIALECTS, thing.key)
    signer.cache.push_record(Kind.READS, thing.key, b"[]")
    assert signer.cache.pull_record(Kind.READS, thing.key) == b"[]"
    assert (warnings_of("third", **trusting), thing.builds) == ("", 2)

    [file] = either.folder.rglob("*.tar.zst")
    tar = zstandard.decompress(file.read_bytes(), 1 << 20)
    file.write_bytes(zstandard.compress(tar.replace(b'"bin/tool",', b'"bin/evil",')))
    assert "changed after it was signed" in warnings_of("fourth", **trusting)
    assert thing.builds == 3


def test_an_unknown_certificate_is_named(either, machine, thing, monkeypatch):
    for variable in ("REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE"):
        monkeypatch.delenv(variable)
    thing.get(forge := machine("first", cache=either.address))
    assert re.search(r"no secure connection.*\n.*_CA_BUNDLE", forge.reporter.warnings[0])


def test_nginx_tells_readers_from_writers(nginx, machine, thing, monkeypatch):
    thing.get(first := machine("first", cache=nginx.address))
    first.cache.push(Kind.DIALECTS, thing.key)
    monkeypatch.setenv(TOKEN_VARIABLE, "READ_TOKEN")
    thing.get(reader := machine("reader", cache=nginx.address))
    assert thing.builds == 1
    with pytest.raises(BuildError, match="answered 401") as failure:
        reader.cache.push(Kind.DIALECTS, thing.key, force=True)
    assert TOKEN_VARIABLE in failure.value.hint
    monkeypatch.delenv(TOKEN_VARIABLE)
    thing.get(machine("stranger", cache=nginx.address))
    assert thing.builds == 2


@pytest.mark.parametrize(
    ("old", "new", "message", "hint"),
    [
        ("client_max_body_size 0;", "", "answered 413", "client_max_body_size"),
        ("size 0;", "size 1m; lingering_close off;", "413|hung up", "client_max_body_size"),
        ("dav_methods PUT;", "", "answered 405", "dav_methods"),
        ("/srv/rocforge/entries", "/etc/rocforge/cache.crt", "answered 500", "its error log"),
    ],
)
def test_nginxs_refusals_get_the_right_hint(start_nginx, with_large_entry, old, new, message, hint):
    forge = with_large_entry(start_nginx(old, new).address)
    with pytest.raises(BuildError, match=message) as failure:
        forge.cache.push(Kind.BASES, LARGE)
    assert hint in failure.value.hint


def test_a_put_follows_nginxs_307(start_nginx, with_large_entry, machine):
    moved = "location /team/ { return 307 /moved$request_uri; } dav_methods"
    nginx = start_nginx("dav_methods", moved)
    assert with_large_entry(nginx.address).cache.push(Kind.BASES, LARGE)
    assert list(nginx.folder.parent.glob("moved/team/v1/bases/*"))
    assert machine("second", cache=nginx.address).store.find(Kind.BASES, LARGE)


def test_the_token_does_not_follow_a_307_out_of_https(
    start_nginx, server, machine, thing, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    nginx = start_nginx("dav_methods", f"location / {{ return 307 {server.address}; }} dav_methods")
    thing.get(forge := machine("first", cache=nginx.address))
    assert forge.cache.push(Kind.DIALECTS, thing.key)
    assert server.requests[-1] == ("PUT", "/team", None)


@pytest.mark.parametrize(
    ("address", "variables", "message", "hint"),
    [
        ("s3://ours", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "answered 403", "s3:PutObject"),
        ("s3://theirs", {}, "NoSuchBucket", "create the bucket"),
        ("s3://ours", {"AWS_PROFILE": "absent"}, r"profile \(absent\)", "AWS_PROFILE"),
        ("s3://ours", {"AWS_ENDPOINT_URL": "127.0.0.1"}, "Invalid endpoint", "AWS_ENDPOINT_URL"),
    ],
)
def test_what_is_wrong_with_a_bucket_is_named(
    s3, machine, thing, monkeypatch, address, variables, message, hint
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    thing.get(forge := machine("first", cache=address))
    assert re.search(message, forge.reporter.warnings[0])
    with pytest.raises(BuildError, match=message) as failure:
        forge.cache.push(Kind.DIALECTS, thing.key)
    assert hint in failure.value.hint
