"""Closed pipes, odd locales and names, and secrets in addresses: no traceback and no leak."""

import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from rocforge.core.errors import UnavailableError
from rocforge.core.redaction import redact
from rocforge.inputs import sources
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources import url
from rocforge.store.cache.backends import CacheError
from rocforge.store.cache.server import Server

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def run(tmp_path):
    def run(*arguments, folder=tmp_path, env=(), **streams):
        env = os.environ | {"ROCFORGE_HOME": str(folder / "home"), **dict(env)}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [sys.executable, "-m", "rocforge", *arguments]
        return subprocess.run(command, cwd=folder, env=env, **streams)

    return run


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("arguments", [["--list"], ["smoke", "--help"], ["recipes"]])
def test_a_closed_pipe_is_no_error(run, closed_pipe, arguments):
    result = run(*arguments, stdout=closed_pipe)
    assert (result.returncode, result.stderr) == (0, b"")


def test_output_that_a_full_disk_loses_is_an_error(run):
    with Path("/dev/full").open("w") as full:
        result = run("recipes", stdout=full)
    assert (result.returncode, result.stderr) == (1, b"error: [Errno 28] No space left on device\n")


@pytest.mark.parametrize(("more", "code"), [("", 0), ("expect_fault: deadlock", 1)])
def test_a_closed_pipe_loses_neither_the_report_nor_the_verdict(
    run, closed_pipe, compile_opencl, forge, write, tmp_path, more, code
):
    write("k", compile_opencl("kernel void k() {}"))
    write("launch.yaml", f"code_object: k\nkernel: k\ngrid: 1\nblock: 1\n{more}")
    home = {"ROCFORGE_HOME": str(forge.settings.home)}
    result = run("launch", ".", "--junit=j", env=home, stdout=closed_pipe, stderr=closed_pipe)
    assert result.returncode == code
    assert f'tests="1" failures="{code}"' in (tmp_path / "j").read_text()


@pytest.mark.parametrize("locale", [{"LC_ALL": "C.UTF-8"}, ASCII, {"PYTHONIOENCODING": "ascii"}])
@pytest.mark.parametrize("name", ["caf\udce9", "café"], ids=["latin-1", "utf-8"])
def test_any_folder_works_in_any_locale(run, write, tmp_path, name, locale):
    write(f"{name}/source/mlir/a", "one\n")
    write(f"{name}/é.patch", "--- a/mlir/a\n+++ b/mlir/a\n@@ -1 +1 @@\n-one\n+twö\n")
    write(f"{name}/recipes/r.yaml", "llvm: 22\nsource: {path: ../source}\npatches: [../é.patch]")
    for arguments, shown in [
        (["patches", "--recipe=r"], b"applies"),
        (["recipes", "--show=r"], b"llvm: '22'"),
        (["recipes"], b"/recipes/r.yaml"),
    ]:
        result = run(*arguments, folder=tmp_path / name, env=locale)
        assert (result.returncode, shown in result.stdout) == (0, True), result.stderr
    if "PYTHONIOENCODING" not in locale:
        assert os.fsencode(tmp_path / name) in result.stdout


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://u:SECRET@host/x", "https://***@host/x"),
        ("https://u:SE/CR?ET@host/x", "https://***@host/x"),
        ("at http://h/x?a=SECRET&X-Id=SECRET: gone", "at http://h/x?a=***&X-Id=***: gone"),
        ("'http://h/x?SECRET==' failed", "'http://h/x?***' failed"),
        ("ssh://git@host:22/x@2 or not?", "ssh://git@host:22/x@2 or not?"),
    ],
)
def test_credentials_and_query_values_are_hidden(text, shown):
    assert redact(text) == redact(shown) == shown


@pytest.fixture
def answering(serve):
    """A server that gives every request this status and Location. With no status, it hangs up."""

    def start(status=None, location=""):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if status:
                    self.send_response(status)
                    self.send_header("Location", location)
                    self.send_header("Content-Length", "4")
                    self.end_headers()
                    self.wfile.write(b"text")

            def log_message(self, *_):
                pass

        return serve(Handler).replace("://", "://me:SECRET@") + "/x?auth=SECRET"

    return start


@pytest.mark.parametrize("form", ['git: "{}", ref: main', 'url: "{}", sha256: ' + 64 * "a"])
def test_no_command_or_log_shows_a_sources_secrets(rocforge, answering, write, tmp_path, form):
    write("r.yaml", f"llvm: 22.1.8\nsource: [{{{form.format(answering(404))}}}]\n")
    for arguments in (
        ["recipes", "--show=r.yaml"],
        ["recipes", "--show=r.yaml", "--json"],
        ["--dry", "build-llvm", "--recipe=r.yaml", "--runtime=host"],
        ["fetch", "--recipe=r.yaml", "--runtime=host"],
    ):
        result = rocforge(*arguments, ROCFORGE_OFFLINE=0)
        assert "/x?auth=***" in result.stdout + result.stderr
        assert "SECRET" not in result.stdout + result.stderr
    logs = [log.read_text() for log in tmp_path.rglob("*.log")]
    assert logs
    assert "SECRET" not in "".join(logs)


def test_a_good_redirect_is_followed(serve, answering):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"moved")

    with Server(answering(302, serve(Handler))).get("entry") as body:
        assert body.read() == b"moved"


@pytest.mark.parametrize(
    "answer", [(), (302, "http://[SECRET"), (302, "/\xff?a=SECRET"), (302, "no://x?a=SECRET")]
)
def test_a_bad_answer_is_an_error_that_quotes_no_address(answering, new_forge, monkeypatch, answer):
    monkeypatch.setattr(url, "PAUSES", ())
    address = answering(*answer)
    with pytest.raises(UnavailableError, match="cannot download") as download:
        sources.fetch(new_forge(), [SourceSpec(url=address, sha256=64 * "a")])
    with pytest.raises(CacheError) as cache, Server(address).get("entry"):
        pass
    assert "SECRET" not in f"{download.value} {cache.value}"
