import os
import random
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest

from rocforge.core.redaction import TOKEN_VARIABLE
from rocforge.store.cache import signatures
from rocforge.store.forge import Forge


@pytest.fixture(autouse=True)
def _no_credentials_of_the_users(monkeypatch, tmp_path):
    """Nor does boto3 then ask a cloud's metadata service for a role."""
    for name in [name for name in os.environ if name.startswith(("AWS_", TOKEN_VARIABLE))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "NETRC"):
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.fixture
def server(serve):
    """A cache server. `ways` says how it misbehaves on the next requests.

    A pair is a redirect: its status, and where it leads.
    """
    state = SimpleNamespace(files={}, ways=[], requests=[], before_put=lambda: None)

    class Handler(BaseHTTPRequestHandler):
        def way(self):
            state.requests.append((self.command, self.path, self.headers["Authorization"]))
            self.name = self.path.partition("?")[0]
            return state.ways.pop(0) if state.ways else None

        def answer(self, status, headers=()):
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            way = self.way()
            if way == "hang-up":
                return
            if isinstance(way, tuple):
                self.answer(way[0], [("Location", way[1])])
                return
            if isinstance(way, int) or self.name not in state.files:
                self.answer(way or 404)
                return
            body = state.files[self.name]
            self.answer(200, [] if way == "cut-silently" else [("Content-Length", len(body))])
            self.wfile.write(body[: len(body) // 2] if way else body)

        def do_PUT(self):
            way = self.way()
            state.before_put()
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if not way:
                state.files[self.name] = body
            status, location = way if isinstance(way, tuple) else (way or 201, self.path)
            self.answer(status, [("Location", location)])

        def log_message(self, *_):
            pass

    state.address = serve(Handler) + "/team"
    return state


@pytest.fixture
def machine(new_forge, server, tmp_path):
    """Makes a forge with a store of this name, and the server as its cache."""

    def machine(name, **settings):
        forge = new_forge(**{"cache": server.address, **settings})
        return Forge(replace(forge.settings, home=tmp_path / name), forge.reporter)

    return machine


@pytest.fixture
def new_key(tmp_path):
    """Makes a key, and returns the settings of one who signs with it and of one who trusts it."""

    def new_key(name="key"):
        file, public = signatures.generate(str(tmp_path / "keys" / name))
        return {"cache_signing_key": str(file)}, {"cache_trusted_keys": public}

    return new_key


@pytest.fixture
def thing():
    """A small entry, and a count of how often it was built."""
    thing = SimpleNamespace(key="ab" * 10, builds=0, data=random.Random(1).randbytes(50_000))

    def make(folder):
        assert not list(folder.iterdir())
        thing.builds += 1
        (folder / "bin").mkdir()
        (folder / "bin/tool").write_bytes(thing.data)
        (folder / "bin/tool").chmod(0o755)
        (folder / "alias").symlink_to("bin/tool")

    def get(forge, kind="dialects"):
        entry = forge.store.ensure(kind, thing.key, make)
        assert (entry / "alias").read_bytes() == thing.data
        return entry

    thing.get = get
    return thing
