import functools
import gc
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from rocforge.core import process, stopping
from rocforge.core.errors import UnavailableError
from rocforge.core.settings import Settings
from rocforge.core.steps import Reporter
from rocforge.emulator.tools import Tools
from rocforge.inputs import recipes
from rocforge.inputs.sources import mirror
from rocforge.store.forge import Forge
from rocforge.toolchain.build import build
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.projects import dialect as dialects
from rocforge.workflows.tools import compiled_core

# No test asks Debian's real snapshot service. Commands and containers inherit this.
os.environ["ROCFORGE_DEBIAN_SNAPSHOT"] = "none"


def pytest_collection_modifyitems(items):
    for item in items:
        if "forge" in item.fixturenames:
            item.add_marker(pytest.mark.integration)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """On a host that has no mirror, a test that must download from Debian cannot run."""
    report = yield
    error = call.excinfo and call.excinfo.value
    lacks_mirror = isinstance(error, UnavailableError) and "name no Debian mirror" in str(error)
    if lacks_mirror and mirror.problem(Settings.load()):
        report.outcome = "skipped"
        report.longrepr = (*item.location[:2], f"Skipped: {error.with_hint()}")
    return report


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all tests and their parameters


@pytest.fixture(scope="session", autouse=True)
def _stop_builds_on_sigterm():
    with stopping.interruptible():
        yield


@pytest.fixture(autouse=True)
def _no_engine_unless_asked(monkeypatch, tmp_path):
    """No test looks at the machine's own engine."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "ROCFORGE_CONTAINER"):
        monkeypatch.delenv(name, raising=False)


class Recorder(Reporter):
    def __init__(self):
        self.steps, self.notes, self.warnings = [], [], []

    def started(self, step):
        self.steps.append(step.title)

    def note(self, text):
        self.notes.append(text)

    def warn(self, text):
        self.warnings.append(text)


@pytest.fixture(scope="session")
def forge():
    """The user's own store, so that the toolchain is built once and not once a run."""
    return Forge(Settings.load())


@pytest.fixture(scope="session")
def toolchain(forge):
    return build(forge, recipes.load())


@pytest.fixture(scope="session")
def emulator_tools(forge, toolchain):
    return Tools(toolchain.tool("llvm-objdump"), compiled_core(forge))


@pytest.fixture(scope="session")
def base(forge):
    return resolve(forge, recipes.load()).binaries.start.materialise(forge)


@pytest.fixture(scope="session")
def dialect(forge, toolchain):
    return dialects.build(forge, toolchain)


@pytest.fixture
def new_forge(tmp_path):
    """Makes forges on one empty store, each with a record of what it reported."""
    return lambda **settings: Forge(Settings(tmp_path / "a home", **settings), Recorder())


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def rocforge(tmp_path):
    """Runs the real command: offline and on an empty store, unless the test says otherwise."""

    def run(*arguments, **variables):
        env = {k: v for k, v in os.environ.items() if k not in ("ROCM_PATH", "HIP_PLATFORM")}
        env |= {"ROCFORGE_HOME": str(tmp_path / "a home"), "ROCFORGE_OFFLINE": "1"}
        env["DOCKER_HOST"] = f"unix://{tmp_path}/none"  # also once a test has an engine
        if "ROCFORGE_OFFLINE" not in variables:  # or a host with no mirror wants a container
            env["ROCFORGE_DEBIAN_SNAPSHOT"] = "http://never-asked.invalid"
        result = subprocess.run(
            [sys.executable, "-m", "rocforge", *map(str, arguments)],
            cwd=tmp_path,
            env=env | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def serve(monkeypatch):
    """Starts a real HTTP server on loopback, and returns its address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(handler):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,)).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def snapshot_stand_in(serve):
    """Starts a test double for Debian's snapshot service, and returns its address.

    It is given each locked package's file, has that only at its date, and redirects as the real
    service does.
    """

    def start(files):
        by_hash = {f"/file/{package.sha256}": file for package, file in files.items()}
        by_path = {"/archive/" + p.path.replace("/", f"/{p.date}/", 1): p.sha256 for p in files}

        class Snapshots(BaseHTTPRequestHandler):
            def do_GET(self):
                if sha256 := by_path.get(unquote(self.path)):
                    self.send_response(302)
                    self.send_header("Location", f"/file/{sha256}")
                    self.end_headers()
                elif file := by_hash.get(self.path):
                    self.send_response(200)
                    self.send_header("Content-Length", file.stat().st_size)
                    self.end_headers()
                    with file.open("rb") as content:
                        shutil.copyfileobj(content, self.wfile)
                else:
                    self.send_error(404)

            def log_message(self, *_):
                pass

        return serve(Snapshots)

    return start


@pytest.fixture(scope="session")
def compile_opencl(toolchain, tmp_path_factory):
    """Takes an OpenCL file, or its text, to a linked code object."""

    @functools.cache
    def compile_opencl(source, chip="gfx1250"):
        output = tmp_path_factory.mktemp("opencl") / "kernel.hsaco"
        if isinstance(source, str):
            output.with_suffix(".cl").write_text(source)
            source = output.with_suffix(".cl")
        target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib"]
        process.run(
            [toolchain.tool("clang"), *target, "-cl-std=CL2.0", "-O2", source, "-o", output]
        )
        return output.read_bytes()

    return compile_opencl
