"""The places where a kernel can run, and the choice between them."""

from pathlib import Path

from rocforge.devices.emulator import EmulatorDevice
from rocforge.devices.interface import Device
from rocforge.errors import UsageError, suggest
from rocforge.progress import Reporter

DEVICE_NAMES = ("auto", "hip", "emulator")

_NO_HIP = "rocforge cannot launch kernels through HIP yet"


def check_device_name(name: str) -> None:
    """Refuse a device that cannot be had, before anything is built for it."""
    if name not in DEVICE_NAMES:
        raise UsageError(f"there is no device named {name}", suggest(name, DEVICE_NAMES))
    if name == "hip":
        raise UsageError(_NO_HIP, "use --device emulator")


def open_device(name: str, objdump: Path, reporter: Reporter) -> Device:
    check_device_name(name)
    if name == "auto":
        reporter.note(f"Using the emulator: {_NO_HIP}")
    return EmulatorDevice(objdump)
