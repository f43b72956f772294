"""Chooses the device on which a launch runs."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from rocforge.core import hip as installed_hip
from rocforge.core.errors import RocforgeError, UsageError, suggest
from rocforge.core.settings import Settings
from rocforge.core.steps import Reporter
from rocforge.devices import topology, visibility
from rocforge.devices.emulator import EmulatorDevice
from rocforge.devices.hip import HipDevice
from rocforge.devices.interface import Device, Skipped
from rocforge.emulator.options import Options
from rocforge.emulator.tools import Tools
from rocforge.gpu.launch import Launch

NAMES = ("auto", "hip", "emulator")
DEFAULT_TIMEOUT = 60.0


@dataclass(frozen=True)
class Request:
    """What the user asked for. One that cannot be met is refused before anything is built."""

    name: str = "auto"
    launcher: str = ""
    timeout: float = DEFAULT_TIMEOUT
    emulator: Options = field(default_factory=Options)

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise UsageError(f"there is no device named {self.name}", suggest(self.name, NAMES))
        if self.launcher_argv and self.name == "emulator":
            raise UsageError("a launcher wraps HIP, not the emulator", "use --device hip")
        if self.emulator.on_transfer and (self.name == "hip" or self.launcher_argv):
            raise UsageError("only the emulator can trace transfers", "use --device emulator")
        # A launcher brings a GPU that only its child can see.
        if self.name == "hip" and not self.launcher_argv and not visibility.allowed():
            raise UsageError(
                visibility.why_none(), "use --device emulator, or --launcher for AMD's emulator"
            )

    @property
    def launcher_argv(self) -> list[str]:
        try:
            return shlex.split(self.launcher)
        except ValueError as error:
            raise UsageError(f"cannot read the launcher {self.launcher!r}: {error}") from None

    def gpus_for(self, launches: Iterable[Launch]) -> list[topology.Gpu]:
        """Those that `Chooser` would use: one for each chip. Without a GPU, no launch is read."""
        gpus = visibility.allowed()
        if not gpus or self.name == "emulator" or self.emulator.on_transfer or self.launcher_argv:
            return []
        chips = {launch.chip for launch in launches if not launch.expect_fault}
        matching = ([gpu for gpu in gpus if gpu.chip == chip] for chip in sorted(chips))
        return [max(some, key=lambda gpu: gpu.is_accessible) for some in matching if some]


def hip_problem(settings: Settings, bus: str) -> str:
    """Why HIP cannot use the GPU at this address. Empty if it can."""
    try:
        HipDevice(installed_hip.runtime_libraries(settings), [bus], (), DEFAULT_TIMEOUT).probe()
    except RocforgeError as error:
        return str(error).removeprefix("HIP cannot be used: ").partition("\n")[0]
    return ""


class Chooser:
    """Picks a device for each launch, and says why: once for each reason."""

    def __init__(
        self,
        settings: Settings,
        reporter: Reporter,
        request: Request,
        find_tools: Callable[[], Tools],
    ) -> None:
        self._settings = settings
        self._reporter = reporter
        self._request = request
        self._emulator = EmulatorDevice(find_tools, request.emulator)
        self._said: set[str] = set()

    def choose(self, launch: Launch) -> Device:
        """Raises `Skipped` if the device that was asked for must not run this launch."""
        request = self._request
        if request.name == "emulator":
            return self._emulator
        gpus = visibility.allowed()
        matching = [gpu for gpu in gpus if gpu.chip == launch.chip]
        if launch.expect_fault:
            return self._emulator_instead("a launch that expects a fault never goes to HIP")
        if request.emulator.on_transfer:
            return self._emulator_instead("only it can trace transfers")
        if request.launcher_argv:
            return self._hip(buses=[])
        if not matching:
            return self._emulator_instead(visibility.why_none(launch.chip))

        usable = [gpu for gpu in matching if gpu.is_accessible] or matching
        usable[0].require_access()
        self._say(f"Using the {launch.chip} through HIP")
        # Where not all will do, the GPU is named, so that HIP cannot count differently.
        is_any_right = matching == topology.gpus()
        return self._hip(buses=[] if is_any_right else [gpu.bus for gpu in usable])

    def _hip(self, buses: list[str]) -> Device:
        libraries = installed_hip.runtime_libraries(self._settings)
        return HipDevice(libraries, buses, self._request.launcher_argv, self._request.timeout)

    def _emulator_instead(self, reason: str) -> Device:
        if self._request.name == "hip":
            raise Skipped(reason, "use --device auto or --device emulator")
        self._say(f"Using the emulator: {reason}")
        return self._emulator

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._reporter.note(text)
