"""The AMD GPUs that the kernel's kfd driver knows."""

import contextlib
import os
import stat
import struct
from dataclasses import dataclass
from pathlib import Path

from rocforge.devices.interface import UnusableDeviceError

ROOT = Path("/")

_READ_AND_WRITE = 0o6
_ACL_USER, _ACL_OWNING_GROUP, _ACL_GROUP = 2, 4, 8  # tags of linux/posix_acl.h


@dataclass(frozen=True)
class Gpu:
    chip: str
    bus: str  # its PCI address, by which HIP knows it too
    render_node: Path
    uuid: str = ""  # as rocminfo shows it, if the GPU has one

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

    @property
    def files_that_take_a_group(self) -> list[Path]:
        """Those that this user could not open without supplementary groups."""
        return [f for f in self.device_files.values() if f.exists() and not _opens_by_own_ids(f)]


def _opens_by_own_ids(file: Path) -> bool:
    status = file.stat()
    if status.st_uid == os.getuid():
        return status.st_mode >> 6 & _READ_AND_WRITE == _READ_AND_WRITE
    # With an ACL, the mode's bits for the group limit all of its entries.
    limit = (status.st_mode & stat.S_IRWXG) >> 3
    entries = [(_ACL_OWNING_GROUP, limit, 0)]
    with contextlib.suppress(OSError):
        entries = list(struct.iter_unpack("<HHI", os.getxattr(file, "system.posix_acl_access")[4:]))
    as_user = [rights for tag, rights, who in entries if (tag, who) == (_ACL_USER, os.getuid())]
    as_group = [
        rights
        for tag, rights, who in entries
        if (tag, who) == (_ACL_GROUP, os.getgid())
        or (tag, status.st_gid) == (_ACL_OWNING_GROUP, os.getgid())
    ]
    granted = [rights & limit for rights in as_user or as_group] or [status.st_mode]
    return any(rights & _READ_AND_WRITE == _READ_AND_WRITE for rights in granted)


def gpus() -> list[Gpu]:
    """All of them, in the driver's order. `visibility.allowed` has those that may be used."""
    found = []
    files = (ROOT / "sys/class/kfd/kfd/topology/nodes").glob("[0-9]*/properties")
    for file in sorted(files, key=lambda file: int(file.parent.name)):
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
                    uuid=f"GPU-{node['unique_id']:016x}" if node.get("unique_id") else "",
                )
            )
    return found
