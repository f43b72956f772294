"""Probes: lit tests in a patch's folder that pass only if the patch has reached the tools."""

import shutil
from collections.abc import Sequence

from rocforge.forge import Forge
from rocforge.patches import Patch
from rocforge.toolchain import Toolchain, lit

_CONFIG = """\
import os
import lit.formats

config.name = "probes"
config.suffixes = [".mlir", ".ll", ".td", ".test"]
config.test_format = lit.formats.ShTest()
config.environment["ROCM_PATH"] = os.environ["ROCM_PATH"]
"""


def run(forge: Forge, toolchain: Toolchain, patches: Sequence[Patch]) -> lit.Results:
    folders = {patch.name: patch.probes for patch in patches if patch.probes and patch.diff}
    if not folders:
        return lit.Results([], [], {})
    with forge.step("Run the probes") as step, lit.stage(toolchain) as stage:
        for name, folder in folders.items():
            shutil.copytree(folder, stage.tests / name, copy_function=shutil.copyfile)
        (stage.tests / "lit.cfg.py").write_text(_CONFIG)
        return stage.run(step, forge.settings.jobs)
