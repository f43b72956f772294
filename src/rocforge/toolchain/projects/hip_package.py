"""Lends Debian's HIP to a project that requires one, on a host that has none."""

import re
from pathlib import Path

from rocforge.core import cmake, hip
from rocforge.core.process import CommandError
from rocforge.store.forge import Forge
from rocforge.toolchain.layers import runner

FOLDER = Path(__file__).with_name("hip-package")

_NOT_FOUND = re.compile(r'^CMake Error.*(?:\n(?: .*)?)*?provided\s+by\s+"hip"', re.MULTILINE)


def is_wanted(forge: Forge, failure: CommandError) -> bool:
    """Only a failed configure tells, so no other project has to fetch it."""
    return bool(_NOT_FOUND.search(failure.result.output)) and not hip.find(forge.settings)


def options(forge: Forge) -> cmake.Options:
    debians = runner.debians_hip(forge)
    return {
        "hip_DIR": FOLDER,
        "ROCFORGE_HIP_INCLUDE_DIR": debians.include,
        "ROCFORGE_HIP_LIBRARY_DIR": debians.library.parent,
    }
