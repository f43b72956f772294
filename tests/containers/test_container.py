"""Against real engines: Docker and Podman."""

import io
import os
import re
import shutil
import signal
import stat
import tarfile
import time
from pathlib import Path

import pytest

from rocforge.containers import commands, container, private_engine
from rocforge.containers.container import Job
from rocforge.containers.engine import Engine
from rocforge.containers.mounts import Mounts
from rocforge.core import process
from rocforge.core.errors import BuildError, UnavailableError
from rocforge.devices import topology, visibility
from rocforge.inputs import recipes
from rocforge.workflows import doctor

from . import podman

TOOLS = ["cat", "flock", "head", "id", "ls", "sh", "sleep", "tail", "touch", "true"]


def small_image(engine):
    """A few of the host's tools, as rocforge's own images would take each engine minutes."""
    name = "localhost/tools"
    if not engine.image(name):
        tools = {f"bin/{tool}": shutil.which(tool) for tool in TOOLS}
        libraries = re.findall(r"\s/(\S+) \(0x", process.run(["ldd", *tools.values()]).stdout)
        with tarfile.open(fileobj=(root := io.BytesIO()), mode="w", dereference=True) as tar:
            for path, file in (tools | {path: f"/{path}" for path in libraries}).items():
                tar.add(file, path)
        engine.api.import_image_from_data(root.getvalue(), name, "latest")
    return name


@pytest.fixture(scope="module", params=["docker", "podman"])
def engine_address(request, forge):
    if request.param == "docker":
        yield request.getfixturevalue("docker_address")
    else:
        with podman.started(forge) as address:
            yield address


@pytest.fixture
def image(engine):
    return small_image(engine)


@pytest.fixture
def run(forge, engine, image):
    return lambda script, **job: container.run(
        forge, engine, Job(image, ["sh", "-c", script], **job)
    )


def containers_of(engine, client, **filters):
    label = f"{container.LABEL}.pid={client.pid}"
    return engine.api.containers(all=True, filters={"label": label, **filters})


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_both_streams_and_the_exit_code_pass_through(run, capfd):
    assert run("echo out; echo err >&2; exit 42") == 42
    assert capfd.readouterr() == ("out\n", "err\n")


def test_it_runs_as_the_caller_without_privileges_or_network(run, engine, tmp_path, capfd):
    mounts = Mounts()
    (tmp_path / "out").mkdir()
    mounts.enter(tmp_path)
    mounts.write(tmp_path / "out")
    script = "touch input out/made /etc/made; ls /sys/class/net; cat /proc/self/status"
    assert run(script, mounts=mounts) == 0
    output, errors = capfd.readouterr()
    assert errors.count("Read-only file system") == 2
    assert (tmp_path / "out/made").stat().st_uid == os.getuid()
    assert "eth" not in output.partition("Name:")[0]
    assert "CapEff:\t0000000000000000" in output
    assert "NoNewPrivs:\t1" in output


def test_a_hang_is_killed_and_named(run):
    with pytest.raises(BuildError, match="hang: the container had not ended after 1 s"):
        run("sleep 600", seconds=1)


def test_a_kill_for_memory_is_named(run):
    with pytest.raises(BuildError, match=r"ran out of memory at its limit of 0\.1 GB"):
        run("tail /dev/zero", memory=100_000_000)


def test_sigterm_removes_the_container(engine, start_client):
    client = start_client()
    assert containers_of(engine, client)
    client.terminate()
    assert client.wait() == 128 + signal.SIGTERM
    assert not containers_of(engine, client)


def test_after_sigkill_it_stops_by_itself_and_the_next_run_removes_it(engine, start_client, run):
    client = start_client()
    client.kill()
    client.wait()
    wait_until(lambda: not containers_of(engine, client, status="running"))
    assert run("true") == 0
    assert not containers_of(engine, client)


@pytest.mark.parametrize("engine_address", ["docker"], indirect=True)
def test_an_engine_that_goes_away_is_named(forge, engine, start_client, tmp_path):
    """In a second engine, which is shut down."""
    with pytest.MonkeyPatch.context() as patch:
        try:
            with private_engine.started(forge, tmp_path / "data") as address:
                patch.setenv("DOCKER_HOST", address)
                with Engine() as doomed:
                    client = start_client(small_image(doomed))
                    [found] = containers_of(doomed, client)
                    pid = doomed.api.inspect_container(found["Id"])["State"]["Pid"]
        except UnavailableError as error:
            pytest.skip(f"no second engine: {error}")
    assert client.wait() == 1
    assert "went away" in client.stderr.read()
    wait_until(lambda: not Path(f"/proc/{pid}").exists())


@pytest.fixture
def gpus(write, tmp_path, monkeypatch):
    """Stand-ins for three gfx1250s: the kfd driver's files, and copies of /dev/zero."""
    if os.geteuid():
        pytest.skip("only root can make stand-in device files")
    monkeypatch.setattr(topology, "ROOT", tmp_path)
    for name in visibility.VARIABLES:
        monkeypatch.delenv(name, raising=False)
    for number in range(3):
        facts = f"gfx_target_version 120500\ndrm_render_minor {128 + number}\n"
        write(f"sys/class/kfd/kfd/topology/nodes/{number}/properties", facts)
    (tmp_path / "dev/dri").mkdir(parents=True)
    for file in {file for gpu in topology.gpus() for file in gpu.device_files.values()}:
        os.mknod(file, stat.S_IFCHR, os.makedev(1, 5))
        os.chown(file, 1234, 4321)
        file.chmod(0o660)


def test_it_gets_only_the_allowed_gpus_numbered_anew(forge, engine, image, gpus, monkeypatch):
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "2,1")
    monkeypatch.setenv("HSA_XNACK", "1")
    script = "ls /dev/dri; echo $HIP_VISIBLE_DEVICES $HSA_XNACK $ROCR_VISIBLE_DEVICES"
    job = commands.with_gpus(Job(image, ["sh", "-c", script]), visibility.allowed())
    output = container.output_of(forge, engine, job)
    assert output.split() == ["renderD129", "renderD130", "1,0", "1"]


@pytest.mark.parametrize("engine_address", ["docker"], indirect=True)
@pytest.mark.parametrize("is_rootless", [True, False])
def test_doctor_says_that_a_rootless_engine_loses_the_group(
    engine, gpus, new_forge, monkeypatch, is_rootless
):
    """The engine is real, but its being rootless is a test double."""
    monkeypatch.setattr(Engine, "is_rootless", is_rootless)
    findings = doctor.examine(new_forge(offline=True), recipes.load())
    found, *problems = (finding for finding in findings if finding.topic == "engine")
    assert found.text.endswith(f"one answers at {engine.address}")
    assert len(problems) == is_rootless
    for problem in problems:
        assert "cannot pass on the group, number 4321" in problem.text
        assert "setfacl -m u:0:rw" in problem.hint


def test_devices_come_with_their_groups_by_number(run, engine, tmp_path, monkeypatch, capfd):
    if os.geteuid() or engine.is_rootless:
        pytest.skip("only root can make stand-in device files")
    devices = {Path("/dev/kfd"): tmp_path / "kfd", Path("/dev/dri/renderD129"): tmp_path / "render"}
    for group, file in enumerate(devices.values(), start=4321):
        os.mknod(file, stat.S_IFCHR, os.makedev(1, 5))  # a stand-in: another /dev/zero
        os.chown(file, 1234, group)
        file.chmod(0o660)
    script = "id -G; ls /dev/dri; head -c1 /dev/kfd /dev/dri/* >/dev/kfd"
    assert run(script, devices=devices) == 0
    assert capfd.readouterr().out.split() == ["0", "4321", "4322", "renderD129"]
