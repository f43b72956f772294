"""Takes MLIR with TDM operations to a code object."""

import re
from dataclasses import dataclass
from pathlib import Path

from rocforge.core.errors import UsageError
from rocforge.core.process import Argv, CommandError
from rocforge.core.steps import Step
from rocforge.kernels import compile_errors

_OBJECT = re.compile(r'#gpu\.object<.*?\b(?:bin|assembly) = "([^"\\]*(?:\\.[^"\\]*)*)"')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-F]{2})")


@dataclass(frozen=True)
class KernelTools:
    """`toolkit` is the folder that holds llvm/bin/ld.lld and amdgcn/bitcode."""

    tdm_opt: Path
    objdump: Path
    toolkit: Path


def check_request(source: Path, chip: str) -> None:
    if not source.is_file():
        raise UsageError(f"{source} is not a file", "name an MLIR file that holds a gpu.module")
    check_chip(chip)


def check_chip(chip: str) -> None:
    if not re.fullmatch(r"gfx\w+", chip):
        raise UsageError(f"{chip!r} is not the name of a chip", "use a name such as gfx1250")


def compile_kernel(step: Step, source: Path, tools: KernelTools, chip: str) -> bytes:
    """The linked code object for the one `gpu.module` in `source`."""
    return _serialise(step, source, tools, chip, "bin")


def to_assembly(step: Step, source: Path, tools: KernelTools, chip: str) -> bytes:
    return _serialise(step, source, tools, chip, "isa")


def to_lowered_ir(step: Step, source: Path, tools: KernelTools, chip: str) -> bytes:
    """The MLIR, in the LLVM and ROCDL dialects, that the code object is made from."""
    check_request(source, chip)
    return _tdm_opt(step, source, tools, chip, f"--tdm-lower=chip={chip}").encode()


def _tdm_opt(step: Step, source: Path, tools: KernelTools, chip: str, pipeline: str) -> str:
    # A pass option cannot carry every path, and the environment can.
    env = {"ROCM_PATH": str(tools.toolkit)}
    argv: Argv = [tools.tdm_opt, "--mlir-print-op-on-diagnostic=false", pipeline, source.absolute()]
    try:
        return step.run(argv, env=env, log_output=False).stdout
    except CommandError as error:
        if error.cause or not error.result.stderr:  # the machine's fault, and not the kernel's
            raise
        said, command = error.result.stderr, error.result.command
        raise compile_errors.explain(source.name, chip, said, command, error.hint) from None


def _serialise(step: Step, source: Path, tools: KernelTools, chip: str, form: str) -> bytes:
    check_request(source, chip)
    pipeline = f"--tdm-to-binary=chip={chip} format={form}"
    objects = _OBJECT.findall(_tdm_opt(step, source, tools, chip, pipeline))
    if len(objects) != 1:
        raise UsageError(
            f"{source} gives {len(objects)} code objects",
            "put its kernels in one top-level gpu.module that has no target of its own",
        )
    return _ESCAPE.sub(_unescape, objects[0].encode())


def _unescape(escape: re.Match[bytes]) -> bytes:
    return escape[1] if escape[1] == b"\\" else bytes([int(escape[1], 16)])
