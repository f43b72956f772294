"""Downloads from a real server on loopback that misbehaves in the ways that real ones do."""

import gzip
import hashlib
import random
from http.server import BaseHTTPRequestHandler

import pytest

from rocforge.core.errors import UnavailableError
from rocforge.inputs import sources
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources import url

BODY = gzip.compress(random.Random(1).randbytes(300_000))
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server(serve, monkeypatch):
    """Answers each request in the next of the given ways. Returns a source and the ranges asked."""
    monkeypatch.setattr(url, "PAUSES", (0, 0))

    def start(*ways, sha256=SHA256):
        ranges = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                way = ways[len(ranges)]
                ranges.append(self.headers["Range"])
                if isinstance(way, int):
                    return self.send_error(way)
                first = int(ranges[-1][6:-1]) if ranges[-1] and way != "ignore-range" else 0
                if way == "wrong-range":
                    first += 1
                self.send_response(206 if first else 200)
                if first:
                    self.send_header("Content-Range", f"bytes {first}-{len(BODY) - 1}/{len(BODY)}")
                if way != "cut-silently":
                    self.send_header("Content-Length", str(len(BODY) - first))
                if way == "gzip-label":
                    self.send_header("Content-Encoding", "gzip")
                self.end_headers()
                return self.wfile.write(BODY[first : 200_000 if "cut" in way else None])

            def log_message(self, *_):
                pass

        return SourceSpec(url=f"{serve(Handler)}/llvm.tar.gz", sha256=sha256), ranges

    return start


@pytest.mark.parametrize(
    ("ways", "resumed"),
    [
        (["whole"], [False]),
        (["gzip-label"], [False]),
        ([503, "whole"], [False, False]),
        (["cut", "whole"], [False, True]),
        (["cut-silently", "whole"], [False, True]),
        (["cut", "ignore-range"], [False, True]),
        (["cut", "wrong-range", "whole"], [False, True, False]),
        (["cut", 416, "whole"], [False, True, False]),
    ],
)
def test_the_right_bytes_arrive(new_forge, server, ways, resumed):
    spec, ranges = server(*ways)
    assert sources.fetch(new_forge(), [spec]).location.read_bytes() == BODY
    assert [bool(asked) for asked in ranges] == resumed


def test_a_later_run_resumes_and_then_needs_no_network(new_forge, server):
    spec, ranges = server("cut", 503, 503, "whole")
    with pytest.raises(UnavailableError, match="503"):
        sources.fetch(new_forge(), [spec])
    sources.fetch(new_forge(), [spec])
    assert ranges[-1]
    assert sources.fetch(new_forge(offline=True), [spec]).identity == SHA256


def test_a_wrong_hash_keeps_the_file_out_of_the_store(new_forge, server):
    spec, _ = server("whole", sha256="0" * 64)
    forge = new_forge()
    with pytest.raises(UnavailableError, match=f"has the sha256 {SHA256}"):
        sources.fetch(forge, [spec])
    assert not list(forge.store.root.glob("downloads/*")) + list(forge.store.root.glob("partial/*"))


def test_a_missing_file_is_not_retried_but_the_next_source_is_tried(new_forge, server):
    (missing, asked), (present, _) = server(404), server("whole")
    forge = new_forge()
    assert sources.fetch(forge, [missing, present]).spec == present
    assert len(asked) == 1
    assert "answered 404" in forge.reporter.warnings[0]


def test_offline_asks_no_server(new_forge, server):
    spec, asked = server("whole")
    with pytest.raises(UnavailableError, match="ROCFORGE_OFFLINE"):
        sources.fetch(new_forge(offline=True), [spec])
    assert not asked
