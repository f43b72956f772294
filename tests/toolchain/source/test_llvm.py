"""The source build on LLVM itself, as far as it goes in minutes."""

import dataclasses
import json
import os
import signal
import socket
import subprocess
import threading
import time

import pytest

from rocforge.core import process
from rocforge.inputs import recipes
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.plan import resolve


def configured(forge, recipe, folder):
    """In a folder of the test's, so that a user's own source build is left alone."""
    plan = resolve(forge, recipe)
    return plan.binaries.start.configure(forge, folder, plan.binaries.stack.apply(forge).tree)


def assert_split_file_works(work, tmp_path):
    (tmp_path / "whole").write_text("#--- a\none\n#--- b\ntwo\n")
    process.run([work.build / "bin/split-file", tmp_path / "whole", tmp_path / "parts"])
    assert (tmp_path / "parts/b").read_text() == "two\n"


@pytest.fixture
def broken_rocm(write, monkeypatch):
    """A stand-in for a ROCm whose CMake package and probes fail, as they do without a GPU."""
    root = write("rocm/lib/cmake/hip/hip-config.cmake", 'message(FATAL_ERROR "No HIP")').parents[3]
    for name in ("hipconfig", "rocm_agent_enumerator"):
        write(f"rocm/bin/{name}", "#!/bin/sh\nexit 1\n").chmod(0o755)
    for name in ("ROCM_PATH", "CMAKE_PREFIX_PATH"):
        monkeypatch.setenv(name, str(root))
    monkeypatch.setenv("PATH", f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}")


def test_llvm_configures_and_builds_a_tool_whatever_rocm_there_is(forge, broken_rocm, tmp_path):
    (tmp_path / "work").mkdir()
    work = configured(forge, recipes.load("llvm-22-asserts"), tmp_path / "work")
    cache = (work.build / "CMakeCache.txt").read_text()
    assert "MLIR_ENABLE_ROCM_RUNNER:BOOL=OFF" in cache
    assert "LLVM_ENABLE_ASSERTIONS:BOOL=ON" in cache
    assert sum(1 for _ in work.plan.units()) < len(work.plan.digests) / 3

    work.make(["split-file"])
    assert_split_file_works(work, tmp_path)
    members = process.run(
        ["grep", "-ac", "LLVMSupport-1.cpp.o", work.build / "lib/libLLVMSupport.a"]
    )
    assert int(members.stdout) > 0


class Worker:
    """A real distccd on loopback."""

    def __init__(self, folder, compiler):
        folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.log = folder / "log"
        (folder / "commands").write_text(f"{compiler.c}\n{compiler.cxx}\n")
        listen = ["--listen=127.0.0.1", "--allow=127.0.0.1", f"--port={self.port}"]
        command = ["distccd", "--daemon", "--no-detach", *listen, "--jobs=1", "--log-stderr"]
        # It would drop root, and then not reach the compiler; as an ordinary user it drops nothing.
        as_user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*as_user, *command, "--log-level=info"],
                env=os.environ | {"DISTCC_CMDLIST": str(folder / "commands")},
                stderr=log,
                start_new_session=True,
            )
        while "listening on" not in self.log.read_text():
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)

    def compiled(self):
        return self.log.read_text().count("COMPILE_OK")

    def kill(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@pytest.mark.long
def test_a_git_pin_is_built_on_two_workers_of_which_one_dies(
    forge, with_launchers, write, tmp_path
):
    repository = tmp_path / "llvm-project"
    pristine = resolve(forge, recipes.load("llvm-22-source"))
    trees.clone(pristine.binaries.stack.apply(forge).pristine, repository)
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["-c", "core.compression=1", "add", "-f", "."], ["commit", "-qmPin"]):
        process.run([*git, "-c", "gc.auto=0", *command])
    commit = process.run([*git, "rev-parse", "HEAD"]).stdout.strip()
    pin = {"extends": "llvm-22", "source": [{"git": "llvm-project", "ref": commit}]}
    recipe = recipes.load(str(write("pin.yaml", json.dumps(pin))))

    compiler = pristine.binaries.start.compiler.materialise(forge)
    workers = [Worker(tmp_path / f"worker-{n}", compiler) for n in (1, 2)]
    hosts = " ".join(f"127.0.0.1:{worker.port}/1" for worker in workers)
    finished = threading.Event()

    def kill_the_first():
        while workers[0].compiled() < 3 and not finished.wait(0.2):
            pass
        time.sleep(0.5)  # into its next file
        workers[0].kill()

    killer = threading.Thread(target=kill_the_first)
    killer.start()
    try:
        settings = dataclasses.replace(forge.settings, workers=hosts, ccache=False, jobs=1)
        (tmp_path / "work").mkdir()
        work = configured(Forge(settings), recipe, tmp_path / "work")
        assert resolve(forge, recipe).inputs["source"] == commit
        assert {
            state.status for state in resolve(forge, recipe).binaries.stack.apply(forge).states
        } == {"applies"}
        work.make(["split-file"])
        assert workers[0].process.returncode == -signal.SIGKILL
    finally:
        finished.set()
        killer.join()
        for worker in workers:
            worker.kill()
    assert 3 <= workers[0].compiled() < workers[1].compiled()
    assert_split_file_works(work, tmp_path)
