"""The AMD GPUs that the kernel's kfd driver knows."""

import os
from dataclasses import dataclass
from pathlib import Path

from rocforge.devices.interface import UnusableDeviceError

ROOT = Path("/")


@dataclass(frozen=True)
class Gpu:
    chip: str
    bus: str  # its PCI address, by which HIP knows it too
    render_node: Path

    @property
    def device_files(self) -> dict[Path, Path]:
        """What using it takes, by the path at which HIP looks for each."""
        return {"/" / file.relative_to(ROOT): file for file in (ROOT / "dev/kfd", self.render_node)}

    def require_access(self) -> None:
        for file in self.device_files.values():
            if not file.exists():
                problem, hint = "is missing", f"in a container, pass it in with --device {file}"
            elif not os.access(file, os.R_OK | os.W_OK):
                problem, hint = "may not be opened", f"join its group, number {file.stat().st_gid}"
            else:
                continue
            raise UnusableDeviceError(
                f"there is a {self.chip}, but {file} {problem}", f"{hint}; or use --device emulator"
            )

    @property
    def is_accessible(self) -> bool:
        return os.access(self.render_node, os.R_OK | os.W_OK)


def gpus() -> list[Gpu]:
    found = []
    for file in sorted((ROOT / "sys/class/kfd/kfd/topology/nodes").glob("*/properties")):
        try:
            pairs = (line.split() for line in file.read_text().splitlines())
        except OSError:  # a container may not read about the GPUs that it was not given
            continue
        node = {words[0]: int(words[1]) for words in pairs if len(words) == 2}
        if version := node.get("gfx_target_version"):  # a CPU has 0
            bus, rest = divmod(node.get("location_id", 0), 256)
            found.append(
                Gpu(
                    chip=f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}",
                    bus=f"{node.get('domain', 0):04x}:{bus:02x}:{rest >> 3:02x}.{rest & 7}",
                    render_node=ROOT / f"dev/dri/renderD{node.get('drm_render_minor', 128)}",
                )
            )
    return found
