import os

import pytest

from rocforge.core.errors import UsageError
from rocforge.devices import topology
from rocforge.devices.choice import Chooser, Request
from rocforge.devices.interface import Skipped, UnusableDeviceError
from rocforge.emulator.options import Options
from rocforge.kernels.launch import Launch

GFX1250, GFX942, GFX90A = 120500, 90402, 90010


@pytest.fixture
def choose(new_forge):
    def choose(request=None, **launch):
        forge = new_forge()
        chooser = Chooser(forge.settings, forge.reporter, request or Request(), find_tools=None)
        described = Launch("k", (1, 1, 1), (1, 1, 1), [], **launch)
        chooser.choose(described)
        return chooser.choose(described), forge.reporter.notes

    return choose


def test_the_topology_gives_each_gpu_its_own_chip(machine):
    machine(GFX90A, GFX1250)
    found = [(gpu.chip, gpu.bus, gpu.render_node.name) for gpu in topology.gpus()]
    assert found == [
        ("gfx90a", "0000:03:00.0", "renderD128"),
        ("gfx1250", "0000:04:00.0", "renderD129"),
    ]


@pytest.mark.parametrize("gpus", [[], [GFX942]])
def test_auto_emulates_without_a_gpu_of_the_chip_and_says_so_once(machine, choose, gpus):
    machine(*gpus)
    device, notes = choose()
    assert (device.name, notes) == ("emulator", ["Using the emulator: this machine has no gfx1250"])


def test_auto_takes_the_gpu_of_the_kernels_chip(machine, choose):
    machine(GFX942, GFX1250)
    device, _ = choose()
    assert (device.name, device.emulated, device.buses) == ("hip", False, ["0000:04:00.0"])


def test_the_emulator_by_name_needs_no_explanation(machine, choose):
    machine(GFX1250)
    device, notes = choose(Request("emulator"))
    assert (device.name, notes) == ("emulator", [])


def test_a_gpu_without_its_device_file_is_an_error_and_no_fallback(machine, choose, tmp_path):
    machine(GFX1250)
    (tmp_path / "dev/kfd").unlink()
    with pytest.raises(UnusableDeviceError, match="kfd is missing"):
        choose()


@pytest.mark.skipif(os.geteuid() == 0, reason="root may open any file")
def test_a_gpu_that_may_not_be_opened_names_the_group(machine, choose, tmp_path):
    machine(GFX1250)
    (tmp_path / "dev/dri/renderD128").chmod(0)
    with pytest.raises(UnusableDeviceError, match="may not be opened") as failure:
        choose()
    assert f"number {os.getegid()}" in failure.value.hint


@pytest.mark.parametrize("launcher", ["", "env"])
def test_a_launch_that_expects_a_fault_never_goes_to_hip(machine, choose, launcher):
    machine(GFX1250)
    assert choose(Request("auto", launcher), expect_fault="deadlock")[0].name == "emulator"
    with pytest.raises(Skipped, match="expects a fault"):
        choose(Request("hip", launcher), expect_fault="deadlock")


def test_hip_never_falls_back_to_the_emulator(machine, choose):
    machine(GFX942)
    with pytest.raises(Skipped, match="no gfx1250"):
        choose(Request("hip"))


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"name": "hip"}, "no AMD GPU"),
        ({"name": "emulater"}, "no device named emulater"),
        ({"name": "emulator", "launcher": "env"}, "wraps HIP"),
        ({"launcher": "run 'this"}, "cannot read the launcher"),
        ({"launcher": "env", "emulator": Options(on_transfer=print)}, "only the emulator"),
    ],
)
def test_a_request_that_cannot_be_met(machine, request_, message):
    with pytest.raises(UsageError, match=message):
        Request(**request_)


def test_a_container_gets_one_gpu_for_each_chip_in_use(machine):
    machine(GFX942, GFX1250, GFX1250)
    launches = [Launch("k", (1, 1, 1), (1, 1, 1), [])]
    [gpu] = Request().gpus_for(launches)
    assert list(map(str, gpu.device_files)) == ["/dev/kfd", "/dev/dri/renderD129"]
    assert not Request("emulator").gpus_for(launches)
