"""Probes: lit tests in a patch's folder that pass only if the patch has reached the tools."""

import shutil
from collections.abc import Sequence

from rocforge.forge import Forge
from rocforge.patches.stack import Choice
from rocforge.toolchain import Toolchain, lit

_CONFIG = """\
import os
import lit.formats

config.name = "probes"
config.suffixes = [".mlir", ".ll", ".td", ".test"]
config.test_format = lit.formats.ShTest()
config.environment["ROCM_PATH"] = os.environ["ROCM_PATH"]
"""


def run(forge: Forge, toolchain: Toolchain, applied: Sequence[Choice]) -> lit.Results:
    if not any(choice.patch.probes and choice.variant.spec.probes != [] for choice in applied):
        return lit.Results([], [], {})
    with forge.step("Run the probes") as step, lit.stage(toolchain) as stage:
        names: list[str] = []
        for choice in applied:
            patch, chosen = choice.patch, choice.variant.spec.probes
            if patch.probes:
                copy = stage.tests / patch.name
                shutil.copytree(patch.probes, copy, copy_function=shutil.copyfile)
                names += [f"{patch.name}/{name}" for name in (["."] if chosen is None else chosen)]
        (stage.tests / "lit.cfg.py").write_text(_CONFIG)
        return stage.run(step, forge.settings.jobs, names)
