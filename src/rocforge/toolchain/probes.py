"""Probes: lit tests in a patch's folder that pass only if the patch has reached the tools."""

import contextlib
import shutil
from collections.abc import Sequence

import msgspec

from rocforge.bases.manifest import Erratum
from rocforge.bases.prefix import Toolchain
from rocforge.inputs.patches import errata
from rocforge.inputs.patches.judging import PatchState
from rocforge.inputs.patches.patch import Patch
from rocforge.inputs.patches.stack import StackedPatch
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of, tree_digest
from rocforge.store.kinds import Kind
from rocforge.toolchain import lit

_CONFIG = """\
import os
import lit.formats

config.name = "probes"
config.suffixes = [".mlir", ".ll", ".mir", ".s", ".td", ".test"]
config.test_format = lit.formats.ShTest()
config.environment["ROCM_PATH"] = os.environ["ROCM_PATH"]
"""


def run(forge: Forge, toolchain: Toolchain, stacked: Sequence[StackedPatch]) -> lit.Results:
    """Runs the probes of these patches: of one that applies, only those that its variant names."""
    named = [
        (each.patch, each.variant.spec.probes if each.state.status == "applies" else None)
        for each in stacked
    ]
    chosen = [(patch, names) for patch, names in named if patch.probes and names != []]
    if not chosen:
        return lit.Results([], [], {})
    with forge.step("Run the probes") as step, lit.stage(toolchain) as stage:
        tests: list[str] = []
        for patch, names in chosen:
            assert patch.probes
            shutil.copytree(patch.probes, stage.tests / patch.name, copy_function=shutil.copyfile)
            tests += [f"{patch.name}/{name}" for name in names or ["."]]
        (stage.tests / "lit.cfg.py").write_text(_CONFIG)
        return stage.run(step, forge.settings.jobs, tests)


def check(
    forge: Forge,
    toolchain: Toolchain,
    applied: Sequence[StackedPatch],
    fixes: Sequence[StackedPatch],
) -> tuple[list[str], list[Erratum]]:
    """Returns the probes that passed, and which errata remain. Any other failure is an error."""
    relevant = [each for each in fixes if each.state.status != "not-applicable"]
    results = run(forge, toolchain, [*applied, *relevant])
    remains: dict[str, list[str]] = {each.patch.name: [] for each in fixes}
    failed = {}
    for test, output in results.failed.items():
        patch, _, probe = test.partition("/")
        if patch in remains:
            remains[patch].append(probe)
        else:
            failed[test] = output
    lit.Results(results.passed, results.skipped, failed).require_success("probes")
    return results.passed, [
        Erratum(**msgspec.structs.asdict(each.state), remains=(*remains[each.patch.name],))
        for each in fixes
    ]


def can_probe(toolchain: Toolchain) -> bool:
    return all(toolchain.tool(name).exists() for name in ("llc", "FileCheck"))


def of_prebuilt(forge: Forge, toolchain: Toolchain, fixes: Sequence[Patch]) -> list[Erratum]:
    """Which errata a toolchain has, where there is no source to judge the fixes by."""
    unjudged = [
        StackedPatch(fix, PatchState(fix.name, "conflicts", "it is prebuilt")) for fix in fixes
    ]
    return check(forge, toolchain, [], unjudged)[1] if can_probe(toolchain) else []


def find_errata(forge: Forge, toolchain: Toolchain, recipe: Recipe) -> list[Erratum]:
    """Probes a toolchain whose manifest says nothing of the errata: once, if the store allows."""
    fixes = errata.load(recipe, listed=())
    if not (fixes and can_probe(toolchain)):
        return []
    digests = [fix.probes and tree_digest(fix.probes) for fix in fixes]
    record = forge.store.path(Kind.PREPARED, key_of(toolchain.key, digests))
    if record.exists():
        return msgspec.json.decode(record.read_bytes(), type=list[Erratum])
    found = of_prebuilt(forge, toolchain, fixes)
    with contextlib.suppress(OSError):
        trees.write_whole(record, msgspec.json.encode(found))
    return found
