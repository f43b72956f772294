"""A GPU, through the user's HIP."""

import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rocforge.core import process
from rocforge.core.errors import BuildError
from rocforge.devices import hip_worker
from rocforge.devices.interface import Outcome, Skipped, UnusableDeviceError
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.geometry import cluster_of
from rocforge.gpu.launch import Buffer, Launch


@dataclass
class HipDevice:
    """`buses` are the GPUs that will do, where not all will. `launcher` wraps the worker."""

    libraries: Sequence[str]
    buses: Sequence[str]
    launcher: Sequence[str]
    timeout: float
    name: str = "hip"

    def __post_init__(self) -> None:
        self.emulated = bool(self.launcher)

    def run(self, code_object: CodeObject, launch: Launch) -> Outcome:
        files = {buffer: f"buffer{n}" for n, buffer in enumerate(launch.buffers)}
        with tempfile.TemporaryDirectory(prefix="rocforge-hip-") as name:
            folder = Path(name)
            (folder / "code").write_bytes(code_object.data)
            (folder / "request.json").write_text(self._request(code_object, launch, files))
            for buffer, file in files.items():
                (folder / file).write_bytes(buffer.initial.ravel().view(np.uint8).data)
            self._run_worker(folder)
            return Outcome(
                {
                    buffer: np.fromfile(folder / file, buffer.initial.dtype).reshape(
                        buffer.initial.shape
                    )
                    for buffer, file in files.items()
                }
            )

    def probe(self) -> None:
        """Raises what `run` would if HIP cannot use the GPU."""
        with tempfile.TemporaryDirectory(prefix="rocforge-hip-") as name:
            request = {"libraries": self.libraries, "buses": self.buses}
            Path(name, "request.json").write_text(json.dumps(request))
            self._run_worker(Path(name))

    def _request(self, code_object: CodeObject, launch: Launch, files: dict[Buffer, str]) -> str:
        cluster = cluster_of(code_object.kernel(launch.kernel), launch.geometry)
        request = {
            "libraries": self.libraries,
            "buses": self.buses,
            "kernel": launch.kernel,
            "grid": list(map(int, launch.grid)),
            "block": list(map(int, launch.block)),
            "dynamic_lds": launch.dynamic_lds,
            "cluster": cluster and list(map(int, cluster)),
            "buffers": {file: buffer.straddle_4gib for buffer, file in files.items()},
            "cooperative": launch.cooperative,
            "variables": {files[buffer]: buffer.name for buffer in launch.variables},
            "pointers": [
                [
                    files[p.holder] if isinstance(p.holder, Buffer) else p.holder,
                    p.at,
                    files[p.target],
                ]
                for p in launch.pointers
            ],
            "args": [
                {"buffer": files[arg], "offset": launch.offsets.get(number, 0)}
                if isinstance(arg, Buffer)
                else {"bytes": arg.hex()}
                for number, arg in enumerate(launch.values)
            ],
        }
        return json.dumps(request)

    def _run_worker(self, folder: Path) -> None:
        # Isolated, so that the worker's neighbours cannot hide a standard module.
        command = [*self.launcher, sys.executable, "-I", hip_worker.__file__, str(folder)]
        worker = process.run(command, timeout=self.timeout, check=False)
        if worker.timed_out:
            raise BuildError(
                f"hang: the launch had not ended after {self.timeout:g} s, and was killed",
                "--device emulator can tell why; if it is just slow, raise --timeout",
            )
        if worker.exit_code:
            raise process.CommandError(worker)
        if not (folder / "result.json").exists():
            raise BuildError(
                f"the launcher exited 0 with no result: {worker.command}\n{worker.output}".strip(),
                "it must run the command that follows its own arguments",
            )
        result = json.loads((folder / "result.json").read_text())
        match result["status"]:
            case "skipped":
                raise Skipped(result["message"])
            case "failed":
                raise BuildError(f"{result['message']}\n{worker.output}".strip())
            case "unusable":
                raise UnusableDeviceError(
                    f"HIP cannot be used: {result['message']}",
                    "point ROCM_PATH at a ROCm that knows this GPU, or use --device emulator",
                )
