from pathlib import Path

import pytest

from rocforge.devices import check_device_name, open_device
from rocforge.errors import UsageError
from rocforge.kernels.launch import Launch
from rocforge.progress import Reporter

OBJDUMP = Path("llvm-objdump")


class Notes(Reporter, list):
    def note(self, text):
        self.append(text)


def test_auto_says_why_it_emulates():
    notes = Notes()
    assert open_device("auto", OBJDUMP, notes).emulated
    assert notes == ["Using the emulator: rocforge cannot launch kernels through HIP yet"]


def test_the_emulator_by_name_needs_no_explanation():
    notes = Notes()
    assert open_device("emulator", OBJDUMP, notes).name == "emulator"
    assert notes == []


def test_hip_never_falls_back_to_the_emulator():
    with pytest.raises(UsageError, match="HIP") as caught:
        open_device("hip", OBJDUMP, Notes())
    assert "--device emulator" in caught.value.hint


def test_a_mistyped_name():
    with pytest.raises(UsageError, match="no device named emulater") as caught:
        check_device_name("emulater")
    assert caught.value.hint == "did you mean emulator?"


def test_the_emulator_declines_another_chip():
    device = open_device("emulator", OBJDUMP, Notes())
    assert device.why_not(Launch("k", (1, 1, 1), (1, 1, 1), [])) is None
    assert "only gfx1250" in device.why_not(Launch("k", (1, 1, 1), (1, 1, 1), [], chip="gfx950"))
