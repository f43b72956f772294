"""Saves a faulting launch as a launch file, with its buffers as they were before it began."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from rocforge.devices.drop_in.journal import Finding
from rocforge.devices.drop_in.memory import GAP_BYTES, Buffer, Origin
from rocforge.devices.drop_in.runtime import Function, Runtime
from rocforge.emulator import loader
from rocforge.emulator.memory import Bytes, GlobalMemory
from rocforge.gpu.geometry import Geometry

# A TDM descriptor and a buffer resource keep other fields above these bits of an address.
_ADDRESS_MASK = np.uint64((1 << 48) - 1)
_4_GIB = 1 << 32


def save(
    parent: Path,
    hip: Runtime,
    function: Function,
    geometry: Geometry,
    args: Sequence[bytes],
    finding: Finding,
) -> Path:
    """The launch file. A fault that comes again at the same instruction is saved once."""
    code = function.module.loaded.code_object.data
    identity = hashlib.sha256(code + repr([finding.kind, finding.facts.get("address")]).encode())
    stem = re.sub(r"\W", "_", function.kernel.name)[:64]
    folder = parent / f"{stem}-{finding.kind}-{identity.hexdigest()[:8]}"
    if folder.exists():
        return folder / "launch.yaml"
    with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch:
        draft = Path(scratch, "launch")
        draft.mkdir()
        (draft / "kernel.hsaco").write_bytes(code)
        saver = _Saver(hip, function, draft)
        described = {
            "code_object": "kernel.hsaco",
            "kernel": function.kernel.name,
            "grid": list(geometry.grid),
            "block": list(geometry.block),
            "cluster": geometry.cluster and list(geometry.cluster),
            "dynamic_lds": geometry.dynamic_lds,
            "cooperative": geometry.cooperative,
            "allow": list(hip.setup.allow),
            "args": [saver.argument(arg) for arg in args],
            "globals": saver.globals(),
            "buffers": saver.buffers(),
        }
        text = yaml.safe_dump(
            {key: value for key, value in described.items() if value},
            default_flow_style=None,
            sort_keys=False,
        )
        (draft / "launch.yaml").write_text(text)
        if not folder.exists():  # another worker may have been quicker
            shutil.move(draft, folder)
    return folder / "launch.yaml"


class _Saver:
    """Takes the buffers that the launch used, and those that anything in them points to."""

    def __init__(self, hip: Runtime, function: Function, folder: Path) -> None:
        self._memory, self._module, self._folder = hip.memory, function.module, folder
        self._all = [each for each in hip.memory if each.origin is not Origin.MODULE]
        self._starts = np.array([0, *(each.address for each in self._all)], np.int64)
        self._ends = np.array([0, *(each.end for each in self._all)], np.int64)
        self._wanted = [each for each in hip.memory.used if each.origin is not Origin.MODULE]

    def argument(self, value: bytes) -> dict[str, Any]:
        data = np.frombuffer(bytearray(value), np.uint8)
        pointers = self._take_pointers(data, step=4, slack=GAP_BYTES // 2 if len(value) == 8 else 0)
        number = int.from_bytes(data.tobytes(), "little", signed=True)
        if pointers and len(value) == 8:
            return {"pointer": pointers[0], **({"offset": number} if number else {})}
        if len(value) in (4, 8):
            return {f"i{8 * len(value)}": number}
        return {"bytes": data.tobytes().hex(), **({"pointers": pointers} if pointers else {})}

    def globals(self) -> dict[str, Any]:
        """The module's variables that the host, or an earlier launch, has changed."""
        described: dict[str, Any] = {}
        image, loaded = self._memory.original(self._module.image), self._module.loaded
        fresh = GlobalMemory()
        first = fresh.contents(loader.load_image(loaded.code_object, fresh, loaded.address))
        for name, place in loaded.code_object.variables().items():
            if not np.array_equal(image[place], first[place]):
                described[name] = self._write(f"global{len(described)}", image[place].copy())
        return described

    def buffers(self) -> dict[str, Any]:
        described = {}
        for buffer in self._wanted:  # it grows meanwhile
            name = self._name(buffer)
            described[name] = self._write(name, self._memory.original(buffer))
            if (boundary := -buffer.address % _4_GIB) in range(1, buffer.data.size):
                described[name]["straddle_4gib"] = boundary
        return described

    def _write(self, name: str, data: Bytes) -> dict[str, Any]:
        pointers = self._take_pointers(data, step=8, slack=0)
        np.save(self._folder / f"{name}.npy", data)
        return {"buffer": f"{name}.npy", **({"pointers": pointers} if pointers else {})}

    def _name(self, buffer: Buffer) -> str:
        if buffer not in self._wanted:
            self._wanted.append(buffer)
        return f"buffer{self._wanted.index(buffer)}"

    def _take_pointers(self, data: Bytes, step: int, slack: int) -> dict[int, str]:
        """Finds what points within `slack` of a buffer, and leaves its offset in its place."""
        count = max((data.size - 8) // step + 1, 0)
        words = np.ndarray((count,), np.uint64, data, strides=(step,))
        addresses = (words & _ADDRESS_MASK).astype(np.int64)
        rows = np.searchsorted(self._starts, addresses + slack, "right") - 1
        pointers: dict[int, str] = {}
        for index in np.flatnonzero((rows > 0) & (addresses <= self._ends[rows] + slack)).tolist():
            if index * step - 4 not in pointers:
                buffer = self._all[rows[index] - 1]
                pointers[index * step] = self._name(buffer)
                words[index] = (int(words[index]) - buffer.address) % 2**64
        return pointers
