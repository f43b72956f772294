"""Finds the smoke kernels: folders with MLIR source, and Python that describes its launch."""

import re
import runpy
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.core.errors import UsageError, suggest
from rocforge.gpu.launch import Launch

SOURCE, SCRIPT = "kernel.mlir", "smoke.py"

_IMPORTS_ROCFORGE = re.compile(rb"^\s*(from|import) rocforge\b", re.MULTILINE)


@dataclass(frozen=True)
class SmokeKernel:
    name: str
    source: Path
    launch: Launch


def find_folders(roots: Sequence[Path]) -> dict[str, Path]:
    """Every kernel's folder by name. One in an earlier root hides those in later ones."""
    folders: dict[str, Path] = {}
    for root in roots:
        for script in root.glob(f"*/{SCRIPT}"):
            if _is_ours(script):
                folders.setdefault(script.parent.name, script.parent)
    return dict(sorted(folders.items()))


def select(roots: Sequence[Path], only: Sequence[str]) -> list[Path]:
    """The folders of the kernels with these names, or of all if none is named."""
    folders = find_folders(roots)
    for name in only:
        if name not in folders:
            raise UsageError(f"there is no smoke kernel named {name}", suggest(name, folders))
    return [folders[name] for name in dict.fromkeys(only or folders)]


def load(folder: Path) -> SmokeKernel:
    script, source = folder / SCRIPT, folder / SOURCE
    if not source.is_file():
        raise UsageError(f"{folder} has no {SOURCE}", "put the kernel's MLIR there")
    hint = "it must define launch(), which returns a rocforge.kernels.launch.Launch"
    try:
        describe = runpy.run_path(str(script)).get("launch")
        launch = describe() if describe else None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(script)]
        where = f"{script}{lines[-1] if lines else ''}"
        raise UsageError(f"{where}: {type(error).__name__}: {error}", hint) from error
    if not isinstance(launch, Launch):
        raise UsageError(f"{script} describes no launch", hint)
    if not launch.expect_fault and not any(buffer.is_checked for buffer in launch.buffers):
        raise UsageError(f"{script} checks nothing", "give a buffer an expected value")
    return SmokeKernel(folder.name, source, launch)


def _is_ours(script: Path) -> bool:
    """Many projects have a kernels/ folder. Their scripts must never be run."""
    try:
        return bool(_IMPORTS_ROCFORGE.search(script.read_bytes()))
    except OSError:
        return False
