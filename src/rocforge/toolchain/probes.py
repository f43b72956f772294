"""Probes: lit tests in a patch's folder that pass only if the patch has reached the tools."""

import shutil
from collections.abc import Sequence

from rocforge.bases.prefix import Toolchain
from rocforge.inputs.patches.stack import StackedPatch
from rocforge.store.forge import Forge
from rocforge.toolchain import lit

_CONFIG = """\
import os
import lit.formats

config.name = "probes"
config.suffixes = [".mlir", ".ll", ".td", ".test"]
config.test_format = lit.formats.ShTest()
config.environment["ROCM_PATH"] = os.environ["ROCM_PATH"]
"""


def run(forge: Forge, toolchain: Toolchain, applied: Sequence[StackedPatch]) -> lit.Results:
    if not any(each.patch.probes and each.variant.spec.probes != [] for each in applied):
        return lit.Results([], [], {})
    with forge.step("Run the probes") as step, lit.stage(toolchain) as stage:
        names: list[str] = []
        for each in applied:
            patch, chosen = each.patch, each.variant.spec.probes
            if patch.probes:
                copy = stage.tests / patch.name
                shutil.copytree(patch.probes, copy, copy_function=shutil.copyfile)
                names += [f"{patch.name}/{name}" for name in (["."] if chosen is None else chosen)]
        (stage.tests / "lit.cfg.py").write_text(_CONFIG)
        return stage.run(step, forge.settings.jobs, names)
