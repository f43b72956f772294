import os
import struct

import pytest

from rocforge.core.errors import UsageError
from rocforge.devices import topology, visibility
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


@pytest.mark.parametrize(
    ("settings", "numbers"),
    [
        ("", range(12)),
        ("HIP=2,0", [2, 0]),
        ("HIP=10", [10]),
        ("HIP=", []),
        ("HIP=-1", []),
        ("HIP=1,1,2,12,3", [1, 2]),
        ("HIP=1, 2", [1]),
        ('HIP="1,2"', [1, 2]),
        ("HIP=GPU-0000ab0300000000,1", [3, 1]),
        ("HIP=GPU-0000ab0", [0]),
        ("ROCR=3, 1", [3, 1]),
        ("ROCR=", []),
        ("ROCR=1,1,2", [1]),
        ("ROCR=0,gpu-0000AB05,x,2", [0, 5]),
        ("ROCR=GPU-0000ab0", []),
        ("ROCR=4,6;HIP=1", [6]),
        ("ROCR=4;HIP=4", []),
        ("ROCR=4;HIP=GPU-0000ab03", []),
        ("CUDA=5", [5]),
        ("HIP=1;CUDA=5", [1]),
        ("HIP=;CUDA=5", []),
        ("ROCR=4,6;CUDA=0", [4]),
        ("ORDINAL=7", [7]),
        ("ROCR=7;ORDINAL=7", [7]),
    ],
)
def test_the_variables_are_read_as_rocr_and_hip_read_them(machine, monkeypatch, settings, numbers):
    machine(*[GFX1250] * 12)
    for name, value in (setting.split("=") for setting in settings.split(";") if setting):
        [variable] = [variable for variable in visibility.VARIABLES if name in variable]
        monkeypatch.setenv(variable, value)
    found = [gpu.render_node.name for gpu in visibility.allowed()]
    assert found == [f"renderD{128 + number}" for number in numbers]


def test_a_gpu_that_cannot_be_opened_has_no_number(machine, choose, tmp_path, monkeypatch):
    machine(GFX1250, GFX1250, GFX1250)
    (tmp_path / "dev/dri/renderD128").unlink()
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1")
    assert choose()[0].buses == ["0000:05:00.0"]


def test_a_hidden_gpu_is_left_alone_and_the_variable_is_named(machine, choose, monkeypatch):
    machine(GFX1250, GFX942)
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    assert choose()[1] == ['Using the emulator: HIP_VISIBLE_DEVICES="1" allows no gfx1250']
    assert not Request().gpus_for([Launch("k", (1, 1, 1), (1, 1, 1), [])])
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "")
    with pytest.raises(UsageError, match='HIP_VISIBLE_DEVICES="" allows no AMD GPU'):
        Request("hip")


def test_a_container_numbers_the_allowed_gpus_anew(machine, monkeypatch):
    machine(*[GFX1250] * 4)
    monkeypatch.setenv("HSA_XNACK", "1")
    assert "HIP_VISIBLE_DEVICES" not in visibility.in_container(visibility.allowed())
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "3,1")
    [gpu] = Request().gpus_for([Launch("k", (1, 1, 1), (1, 1, 1), [])])
    assert gpu.render_node.name == "renderD131"
    for passed, numbers in [([gpu], "0"), (visibility.allowed(), "1,0"), ([], "-1")]:
        variables = visibility.in_container(passed)
        assert (variables["HIP_VISIBLE_DEVICES"], variables["HSA_XNACK"]) == (numbers, "1")
        assert "ROCR_VISIBLE_DEVICES" not in variables


@pytest.mark.parametrize(
    ("mode", "group", "acl_user", "takes_a_group"),
    [
        (0o660, 4321, None, True),
        (0o666, 4321, None, False),
        (0o660, 0, None, False),
        (0o660, 4321, 0, False),
        (0o660, 4321, 99, True),
    ],
)
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_which_files_open_only_through_a_group(machine, mode, group, acl_user, takes_a_group):
    machine(GFX1250)
    [gpu] = topology.gpus()
    os.chown(gpu.render_node, 1234, group)
    gpu.render_node.chmod(mode)
    if acl_user is not None:  # as `setfacl -m u:USER:rw` writes it
        entries = [(1, 6, -1), (2, 6, acl_user), (4, 6, -1), (16, 6, -1), (32, 0, -1)]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        try:
            os.setxattr(gpu.render_node, "system.posix_acl_access", acl)
        except OSError as error:
            pytest.skip(f"this file system has no ACLs: {error}")
    assert gpu.files_that_take_a_group == [gpu.render_node] * takes_a_group
