"""The GPUs that the user, or a scheduler, lets this process use.

ROCr, below HIP, chooses first. HIP's own variable then counts among the GPUs that ROCr has left.
Both end a list at the first word that names no GPU, so -1 and an empty list hide them all.
"""

import os
import re
from collections.abc import Sequence

from rocforge.devices import topology
from rocforge.devices.topology import Gpu

_ROCR = "ROCR_VISIBLE_DEVICES"
_HIP = "HIP_VISIBLE_DEVICES"
_CUDA = "CUDA_VISIBLE_DEVICES"
_ORDINAL = "GPU_DEVICE_ORDINAL"
VARIABLES = (_ROCR, _HIP, _CUDA, _ORDINAL)


def allowed() -> list[Gpu]:
    """In the order in which HIP numbers them."""
    gpus = topology.gpus()
    if not (lists := _in_force()):
        return gpus
    # ROCr does not count a GPU that it cannot open. If it can open none, that is the error to give.
    gpus = [gpu for gpu in gpus if gpu.is_accessible] or gpus
    for name, value in lists.items():
        gpus = _as_rocr_reads(value, gpus) if name == _ROCR else _as_hip_reads(value, gpus)
    return gpus


def why_none(chip: str = "") -> str:
    """Why `allowed` has no GPU of this chip, or no GPU at all."""
    name = chip or "AMD GPU"
    if not any(chip in ("", gpu.chip) for gpu in topology.gpus()):
        return f"this machine has no {name}"
    settings = " with ".join(f'{variable}="{value}"' for variable, value in _in_force().items())
    return f"{settings} allows no {name}"


def in_container(passed: Sequence[Gpu]) -> dict[str, str]:
    """The variables for a container that gets just these GPUs, and so numbers them anew."""
    variables = {name: value for name, value in os.environ.items() if name.startswith("HSA_")}
    if allowed() != (everything := topology.gpus()):
        inside = [gpu for gpu in everything if gpu in passed]
        variables[_HIP] = ",".join(str(inside.index(gpu)) for gpu in passed) or "-1"
    return variables


def _in_force() -> dict[str, str]:
    """AMD's manual offers GPU_DEVICE_ORDINAL for HIP, but only its OpenCL reads it.

    So it counts only by itself: beside another, as Slurm sets it, it would choose a second time.
    """
    hips = _HIP if _HIP in os.environ else _CUDA
    names = [name for name in (_ROCR, hips) if name in os.environ] or [_ORDINAL]
    return {name: os.environ[name] for name in names if name in os.environ}


def _as_rocr_reads(value: str, gpus: list[Gpu]) -> list[Gpu]:
    """Blanks and case do not matter. A repeated GPU or an ambiguous UUID ends the list."""
    chosen: list[Gpu] = []
    for word in map(str.strip, value.upper().split(",")):
        named = [gpu for gpu in gpus if len(word) > 4 and gpu.uuid.upper().startswith(word)]
        if re.fullmatch("0*[0-7]|[1-9][0-9]{0,3}", word):
            named = gpus[int(word) :][:1]
        if len(named) != 1 or named[0] in chosen:
            break
        chosen += named
    return chosen


def _as_hip_reads(value: str, gpus: list[Gpu]) -> list[Gpu]:
    """Words must be exact. A repeated GPU is passed over, and a UUID takes its first match."""
    chosen: list[Gpu] = []
    for word in value.strip('"').split(","):
        named = [
            gpu
            for number, gpu in enumerate(gpus)
            if word == str(number) or (word.startswith("GPU-") and gpu.uuid.startswith(word))
        ]
        if not named:
            break
        chosen.append(named[0])
    return list(dict.fromkeys(chosen))
