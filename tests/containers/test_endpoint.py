"""Which engine is chosen. No test here connects to the default socket."""

import hashlib
import json

import pytest

from rocforge.containers import endpoint
from rocforge.containers import engine as engines


@pytest.fixture
def add_context(write, tmp_path, monkeypatch):
    """Writes what `docker context create` does."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG"):
        monkeypatch.delenv(name, raising=False)

    def add(name, address):
        folder = f".docker/contexts/meta/{hashlib.sha256(name.encode()).hexdigest()}"
        described = {"Name": name, "Metadata": {}, "Endpoints": {"docker": {"Host": address}}}
        write(f"{folder}/meta.json", json.dumps(described))

    return add


def test_the_order_is_the_docker_commands(add_context, write, monkeypatch):
    add_context("used", "unix:///used")
    add_context("named", "unix:///named")
    default = endpoint.find()
    assert default.address == "unix:///var/run/docker.sock"
    write(".docker/config.json", '\ufeff{"auths": {}, "currentContext": "used"}\r\n')
    assert str(endpoint.find()) == "unix:///used (Docker's context used)"
    monkeypatch.setenv("DOCKER_CONTEXT", "default")
    assert endpoint.find() == default
    monkeypatch.setenv("DOCKER_CONTEXT", "named")
    monkeypatch.setenv("DOCKER_HOST", "")
    assert endpoint.find().address == "unix:///named"
    monkeypatch.setenv("DOCKER_HOST", "unix:///host")
    assert endpoint.find().address == "unix:///host"


@pytest.mark.parametrize(
    ("configuration", "problem"),
    [
        ('{"currentContext": "gone"}', "Docker has no context named gone"),
        ('{"currentContext": "remote"}', "could not mount this machine's files"),
        ('{"currentContext": "stopped"}', "(Docker's context stopped): No such file"),
        ('{"currentContext": ', "cannot read Docker's"),
    ],
)
def test_a_context_that_cannot_serve_is_named(add_context, write, tmp_path, configuration, problem):
    add_context("remote", "ssh://builder.invalid")
    add_context("stopped", f"unix://{tmp_path}/socket")
    write(".docker/config.json", configuration)
    assert problem in engines.problem()


def test_a_context_leads_to_a_real_engine(engine_address, add_context, tmp_path, monkeypatch):
    add_context("private", engine_address)
    monkeypatch.setenv("DOCKER_CONFIG", str((tmp_path / ".docker").rename(tmp_path / "elsewhere")))
    monkeypatch.setenv("DOCKER_CONTEXT", "private")
    assert endpoint.find().address == engine_address
    assert engines.problem() == ""
