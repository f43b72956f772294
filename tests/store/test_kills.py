"""Runs that are killed at random points, and runs at once. The seed is each test's number."""

import contextlib
import hashlib
import io
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from rocforge.bases.prefix import Toolchain
from rocforge.core import process
from rocforge.core.settings import Settings
from rocforge.store import entries, trees
from rocforge.store.forge import Forge
from rocforge.store.store import Store

# A line of progress, and the seconds after it within which the kill comes.
SMALL_STAGES = [
    ("Download the source ...", 0.05),
    ("Unpack the source ...", 0.05),
    ("Apply the patches ...", 0.05),
    ("Configure mlir ...", 0.5),
    ("Build mlir ...", 0.3),
    ("Build mlir: ", 0.005),  # publishing to the store
    ("Pack dialects/", 0.02),  # and to the cache
]
REAL_STAGES = [
    ("Download the base ...", 3),
    ("Unpack the source ...", 5),
    ("Apply the patches ...", 0.3),
    ("Unpack the base ...", 5),
    ("Configure LLVM ...", 5),
    ("Run TableGen ...", 5),
    ("Compile what the patches reach ...", 20),
    ("Relink ...", 2),
    ("Build the ROCm runner ...", 1),
]
FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(small C)
        add_executable(small main.c part0.c part1.c part2.c)
        target_compile_definitions(small PRIVATE PLATFORM="${HIP_PLATFORM}")
        install(TARGETS small)
    """,
    "main.c": """
        #include <stdio.h>
        int part0(void), part1(void), part2(void);
        int main(void) { printf("%s %d", PLATFORM, part0() + part1() + part2()); }
    """,
    **{f"part{n}.c": f"int part{n}(void) {{ return {n}; }}\n" for n in range(3)},
    **{f"data/{n}": random.Random(n).randbytes(1000).hex() for n in range(100)},
}


def descendants(pid):
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, file.read_text().split()):
                yield from (child, *descendants(child))


def interrupt(command, env, stage, rng):
    """Stops the command in one of four ways. Returns whether it got as far as the stage."""
    line, seconds = stage
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | env, **options) as child:
        has_arrived = any(shown.startswith(line) for shown in child.stderr)
        time.sleep(rng.uniform(0, seconds))
        how = rng.choice(["SIGKILL", "SIGKILL", "SIGKILL all", "SIGTERM", "SIGINT"])
        for pid in [child.pid, *(descendants(child.pid) if how.endswith("all") else ())]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, getattr(signal, how.split()[0]))
        child.stderr.read()
    print(f"{how} after {line!r}: exit {child.returncode}")
    return has_arrived


@pytest.fixture
def small(serve, toolchain, tmp_path):
    """The command and the environment of a small build, whose source comes in slowly."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, text in FILES.items():
            member = tarfile.TarInfo(f"top/mlir/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    body = packed.getvalue()

    class Slow(BaseHTTPRequestHandler):
        def do_GET(self):
            first = int(re.sub(r"\D", "", self.headers["Range"] or "0"))
            with contextlib.suppress(OSError):
                self.send_response(206 if first else 200)
                self.send_header("Content-Range", f"bytes {first}-{len(body) - 1}/{len(body)}")
                self.send_header("Content-Length", str(len(body) - first))
                self.end_headers()
                for start in range(first, len(body), 10_000):
                    self.wfile.write(body[start : start + 10_000])
                    time.sleep(0.005)

        def log_message(self, *_):
            pass

    script = Path(__file__).with_name("small_build.py")
    arguments = [serve(Slow), hashlib.sha256(body).hexdigest(), toolchain.prefix]
    settings = {"HOME": tmp_path / "a home", "CACHE": tmp_path / "cache", "OFFLINE": 0}
    env = {f"ROCFORGE_{name}": str(value) for name, value in settings.items()}
    return [sys.executable, script, *arguments], env


def require_right(result, tmp_path):
    built = Path(result.stdout.strip()).resolve()
    assert "warning" not in result.stderr
    assert entries.verify(Store(tmp_path / "a home")) == {}
    other = Forge(Settings(tmp_path / "another home", cache=str(tmp_path / "cache")))
    pulled = other.store.ensure("dialects", built.name, lambda _: pytest.fail("not in the cache"))
    for prefix in (built, pulled):
        assert process.run([prefix / "bin/small"]).stdout == "amd 103"


@pytest.mark.parametrize(
    "seed", [n if n < 7 else pytest.param(n, marks=pytest.mark.long) for n in range(100)]
)
def test_the_run_after_a_kill_ends_with_the_right_result(small, tmp_path, seed):
    command, env = small
    assert interrupt(command, env, SMALL_STAGES[seed % len(SMALL_STAGES)], random.Random(seed))
    require_right(process.run(command, env=env), tmp_path)


def test_four_runs_at_once_build_once(small, tmp_path):
    command, env = small
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: process.run(command, env=env), range(4)))
    shown = "".join(result.stderr for result in results)
    assert [shown.count(line) for line, _ in SMALL_STAGES[:5]] == [1] * 5
    for result in results:
        require_right(result, tmp_path)


@pytest.mark.long
def test_one_cold_build_of_the_real_recipe_survives_a_kill_in_each_stage(toolchain, tmp_path):
    """Each run goes on from where the last was killed, so all cost little more than one build."""
    command, rng = [sys.executable, "-m", "rocforge", "build-llvm"], random.Random(0)
    env = {"ROCFORGE_HOME": str(tmp_path / "home"), "ROCFORGE_CACHE": "", "ROCFORGE_TOOLCHAIN": ""}
    for stage in REAL_STAGES:
        assert interrupt(command, env, stage, rng), stage
    built = Toolchain(Path(process.run(command, env=env).stdout.strip()))
    assert entries.verify(Store(tmp_path / "home")) == {}
    for section in ("overlay", "patches", "probes"):
        assert getattr(built.manifest(), section) == getattr(toolchain.manifest(), section)
    assert sorted(trees.walk(built.prefix)) == sorted(trees.walk(toolchain.prefix))
    process.run([*command[:-1], "check-llvm"], env=env)
    shutil.rmtree(tmp_path / "home")
