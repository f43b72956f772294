"""From an empty store to a passing `smoke`, with a warm cache on a loopback server."""

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rocforge.core.errors import BuildError
from rocforge.devtools.bench import measuring
from rocforge.devtools.bench.measuring import Measurement
from rocforge.inputs import recipes
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.build import build
from rocforge.toolchain.projects import dialect


def measure(forge: Forge) -> list[Measurement]:
    """What is pushed comes from the user's store, and is built there if it is missing."""
    dialect.build(forge, build(forge, recipes.load_bundled()))
    with forge.store.scratch() as scratch:
        cache, home = scratch / "cache", scratch / "home"
        home.mkdir()
        push, _ = measuring.run(
            forge,
            "push toolchain and dialect",
            forge.settings.home,
            *("cache.push", "--only", "toolchains", "--only", "dialects"),
            env={"ROCFORGE_CACHE": str(cache), "ROCFORGE_OFFLINE": "0"},
        )
        with _serving(cache) as address:
            smoke, _ = measuring.run(
                forge,
                "smoke from a warm cache",
                home,
                *("smoke", "--device", "emulator"),
                env={"ROCFORGE_CACHE": address, "ROCFORGE_OFFLINE": "0", "no_proxy": "127.0.0.1"},
            )
        # Every build has a work folder.
        if made := [path.name for path in home.glob("*/*") if path.name in ("work", "downloads")]:
            raise BuildError(f"the cache was not enough: the new store has {' and '.join(made)}")
        return [
            dataclasses.replace(push, figure=f"{trees.size(cache) / 1e6:.0f} MB"),
            dataclasses.replace(smoke, figure="nothing built, no mirror"),
        ]


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None: ...


@contextlib.contextmanager
def _serving(folder: Path) -> Iterator[str]:
    handler = functools.partial(_Quiet, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
