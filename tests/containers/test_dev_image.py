import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from rocforge.containers import container
from rocforge.core import bundled

DIGESTS = """
cd /opt/rocforge/store
find . -type l -printf '%p -> %l\\n'
find . -type f -exec sha256sum {} +
"""


def test_the_devcontainer_opens_the_image_that_its_first_command_builds():
    settings = json.loads((bundled.ROOT / ".devcontainer/devcontainer.json").read_text())
    assert settings["initializeCommand"] == ["./run", "image"]
    assert settings["image"] == "rocforge-dev:latest"
    assert f"USER {settings['remoteUser']}\n" in (bundled.ROOT / "docker/Dockerfile").read_text()


@pytest.mark.long
def test_a_shell_has_the_tools_and_writes_as_the_caller(contained, tmp_path):
    version = contained("shell", "--", "tdm-opt", "--version")
    assert (version.returncode, "LLVM version 22" in version.stdout) == (0, True), version.stderr
    script = 'rocforge prefix --dialect >"$0"; exit 7'
    assert contained("shell", "--", "sh", "-c", script, "a file").returncode == 7
    assert (tmp_path / "a file").read_text() == contained("prefix", "--dialect").stdout
    assert (tmp_path / "a file").stat().st_uid == os.getuid()


@pytest.mark.long
def test_two_builds_from_nothing_hold_the_same_toolchain(contained, forge, engine, tmp_path):
    def run(home, *command):
        result = contained(*command, ROCFORGE_HOME=home, ROCFORGE_CACHE="")
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def build(home):
        run(home, "build-llvm", "--runtime", "container")
        run(home, "build-dialect", "--runtime", "container")
        assert {path.lstat().st_uid for path in home.rglob("*")} == {os.getuid()}

    homes, listings = [tmp_path / "one", tmp_path / "another"], []
    with ThreadPoolExecutor() as pool:
        list(pool.map(build, homes))
    for home in homes:  # one after the other, as both get the same tag
        job = container.Job(run(home, "image", "--no-cache"), ["sh", "-c", DIGESTS])
        listings.append(set(container.output_of(forge, engine, job).splitlines()))
    assert any(line.endswith("/bin/tdm-opt") for line in listings[0])
    assert not listings[0] ^ listings[1]
