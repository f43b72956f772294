"""Takes MLIR with TDM operations to a code object."""

import re
from dataclasses import dataclass
from pathlib import Path

from rocforge.errors import UsageError
from rocforge.progress import Step

_OBJECT = re.compile(r'#gpu\.object<.*?\bbin = "([^"\\]*(?:\\.[^"\\]*)*)"')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-F]{2})")


@dataclass(frozen=True)
class KernelTools:
    """`toolkit` is the folder that holds llvm/bin/ld.lld and amdgcn/bitcode."""

    tdm_opt: Path
    objdump: Path
    toolkit: Path


def compile_kernel(step: Step, source: Path, tools: KernelTools, chip: str) -> bytes:
    """The linked code object for the one `gpu.module` in `source`."""
    if not source.is_file():
        raise UsageError(f"{source} is not a file", "name an MLIR file that holds a gpu.module")
    if not re.fullmatch(r"gfx\w+", chip):
        raise UsageError(f"{chip!r} is not the name of a chip", "use a name such as gfx1250")
    result = step.run(
        [tools.tdm_opt, f"--tdm-to-binary=chip={chip}", source.absolute()],
        # A pass option cannot carry every path, and the environment can.
        env={"ROCM_PATH": str(tools.toolkit)},
        log_output=False,
    )
    objects = _OBJECT.findall(result.stdout)
    if len(objects) != 1:
        raise UsageError(
            f"{source} gives {len(objects)} code objects",
            "put its kernels in one top-level gpu.module that has no target of its own",
        )
    return _ESCAPE.sub(_unescape, objects[0].encode())


def _unescape(escape: re.Match[bytes]) -> bytes:
    return escape[1] if escape[1] == b"\\" else bytes([int(escape[1], 16)])
