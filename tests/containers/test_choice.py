import platform

import pytest

from rocforge.containers import runtime
from rocforge.containers.runtime import Obstacle
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.sources import mirror

OLD = Obstacle("glibc is old", "move")
NO_HIP = "the image's HIP cannot drive the gfx1250"


def decide(wanted, obstacle=None, engine="", gpu="", prefer=False):
    return runtime.decide(wanted, obstacle, lambda: engine, lambda: gpu, prefer)


@pytest.mark.parametrize(
    ("facts", "name", "reason"),
    [
        ({"wanted": "host", "obstacle": OLD}, "host", "--runtime"),
        ({"wanted": "container"}, "container", "--runtime"),
        ({"wanted": "auto", "obstacle": OLD}, "container", "glibc is old"),
        ({"wanted": "auto", "prefer": True}, "container", "an engine answers"),
        ({"wanted": "auto", "prefer": True, "engine": "refused"}, "host", "no container engine"),
        ({"wanted": "auto", "prefer": True, "gpu": NO_HIP}, "host", NO_HIP),
    ],
)
def test_the_choice_comes_with_its_reason(facts, name, reason):
    chosen = decide(**facts)
    assert chosen.name == name
    assert reason in chosen.reason


def test_a_host_that_can_build_asks_no_engine():
    assert runtime.decide("auto", None, pytest.fail, pytest.fail).name == "host"


@pytest.mark.parametrize(
    ("facts", "way_out"),
    [
        ({"wanted": "container", "engine": "refused"}, "DOCKER_HOST, or use --runtime host"),
        ({"wanted": "auto", "obstacle": OLD, "engine": "refused"}, "DOCKER_HOST, or move"),
        ({"wanted": "container", "gpu": NO_HIP}, "ROCFORGE_BASE_IMAGE"),
        ({"wanted": "auto", "obstacle": OLD, "gpu": NO_HIP}, "--device emulator"),
    ],
)
def test_a_needed_container_never_falls_back(facts, way_out):
    with pytest.raises(UsageError) as refusal:
        decide(**facts)
    assert way_out in refusal.value.hint


@pytest.fixture
def pretend(monkeypatch):
    """Stands in for another system, whose apt settings name no Debian mirror."""

    def pretend(system, libc):
        monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": system})
        monkeypatch.setattr(platform, "libc_ver", lambda: libc)
        monkeypatch.setattr(mirror, "_configured_suites", lambda _: {})

    return pretend


@pytest.mark.parametrize(
    ("system", "libc", "setting", "reason"),
    [
        ("ubuntu", ("glibc", "2.39"), "debian_mirror", None),
        ("ubuntu", ("glibc", "2.39"), "debian_snapshot", None),
        ("ubuntu", ("glibc", "2.39"), "", "no Debian mirror, and ROCFORGE_DEBIAN_SNAPSHOT is none"),
        ("debian", ("glibc", "2.36"), "", "no Debian mirror"),
        ("ubuntu", ("glibc", "2.35"), "debian_snapshot", "has glibc 2.35"),
        ("alpine", ("", ""), "", "another C library"),
    ],
)
def test_the_table_of_hosts(pretend, new_forge, system, libc, setting, reason):
    pretend(system, libc)
    settings = {setting: "http://127.0.0.1/never-asked"} if setting else {}
    obstacle = runtime.find_obstacle(new_forge(**settings), recipes.load)
    assert reason in obstacle.reason if reason else obstacle is None


def test_debian_needs_no_mirror_for_packages_that_it_has(pretend, forge, toolchain, monkeypatch):
    suite = mirror.host_suite()
    pretend("debian", ("glibc", "2.41"))
    monkeypatch.setattr(mirror, "host_suite", lambda: suite)
    assert runtime.find_obstacle(forge, recipes.load) is None


def test_without_an_engine_a_container_is_refused_with_the_way_out(rocforge):
    result = rocforge("build-llvm", "--runtime", "container")
    assert result.returncode == 2
    assert "no container engine answers at unix://" in result.stderr
    assert "hint: start Docker or Podman" in result.stderr
