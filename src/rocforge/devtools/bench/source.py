"""The source build against a plain one, both estimated from the same sample of libraries."""

import contextlib
import dataclasses
import os
import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from rocforge.bases.debian.base import DebianBase
from rocforge.core import cmake
from rocforge.core.steps import Step
from rocforge.devtools.bench import compilations, sample
from rocforge.devtools.bench.measuring import Measurement
from rocforge.inputs import recipes
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.recipes.schema import RecipeSpec
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.source.builder import SourceBuild
from rocforge.toolchain.source.workspace import Workspace

# lldCommon needs the one header that is not generated here.
_LIBRARY = re.compile(r"(obj\.)?(LLVM|MLIR)\w+|lld(?!Common)[A-Z]\w+")


def measure(forge: Forge, cold_overlay: Measurement) -> list[Measurement]:
    recipe = recipes.load_bundled()
    generators = _prebuilt_generators(forge, recipe)
    spec = msgspec.structs.replace(recipe.spec, base=None, cmake=generators)
    forge = Forge(dataclasses.replace(forge.settings, ccache=False, workers=""), forge.reporter)
    plan = resolve(forge, dataclasses.replace(recipe, spec=spec))
    build, tree = plan.binaries.start, plan.binaries.stack.apply(forge).tree
    assert isinstance(build, SourceBuild)
    spent: dict[str, float] = defaultdict(float)
    with forge.store.scratch() as folder:
        with _cpu_time(spent, "tuned"):
            work = build.configure(forge, folder, tree)
            work.make(["build.ninja"])
        with forge.step("Configure a plain build") as step:
            with _cpu_time(spent, "plain"):
                _configure_plain(step, work, spec)
            plain, tuned = (compilations.read(step, b) for b in (folder / "plain", work.build))
            generated = compilations.generated_code(step, work.build)
        with _cpu_time(spent, "generators"):
            work.make(generated)

        plain_files = {target: len(commands) for target, commands in plain.items()}
        our_files = {target: plain_files[target] for target in tuned if target in plain}
        libraries = {name: count for name, count in our_files.items() if _LIBRARY.fullmatch(name)}
        chosen = sample.draw(libraries, plain_files)
        ours = compilations.tuned(forge, work, tuned, chosen)
        theirs = compilations.plain(forge, work, plain, chosen)

    baseline = sample.estimate(theirs, plain_files) + spent["plain"] + spent["generators"]
    estimate = sample.estimate(ours, our_files) + spent["tuned"] + spent["generators"]
    sampled, everything = sum(plain_files[name] for name in chosen), sum(plain_files.values())
    plain_sum, our_sum = sum(theirs.values()), sum(ours.values())
    share = f"{len(chosen)} libraries, {sampled} files ({sampled / everything:.1%})"
    return [
        Measurement("sample, plain", plain_sum, figure=share),
        Measurement("sample, tuned", our_sum, figure=f"1/{plain_sum / our_sum:.1f} of that"),
        Measurement("plain build (estimate)", baseline, figure=f"{everything} files"),
        Measurement(
            "source build (estimate)",
            estimate,
            figure=f"{sum(our_files.values())} files, 1/{baseline / estimate:.1f} of plain",
        ),
        Measurement(
            "overlay",
            cold_overlay.cpu_seconds,
            figure=f"1/{baseline / cold_overlay.cpu_seconds:.0f} of plain",
        ),
    ]


def _prebuilt_generators(forge: Forge, recipe: Recipe) -> dict[str, str]:
    """The estimates cover their files, and Linalg's alone would take all of libLLVM to build."""
    base = DebianBase.resolve(forge, recipe).materialise(forge)
    return {
        "LLVM_TABLEGEN": str(base.tool("llvm-tblgen")),
        "LLVM_NATIVE_TOOL_DIR": str(base.prefix / "bin"),
        "MLIR_LINALG_ODS_YAML_GEN": str(base.tool("mlir-linalg-ods-yaml-gen")),
    }


def _configure_plain(step: Step, work: Workspace, spec: RecipeSpec) -> None:
    """What projects do today: Release, the system's GCC, and LLVM's defaults for all else."""
    for suite in ("llvm/test", "lld/test"):  # not unpacked, and they hold nothing to compile
        trees.vacate(work.source / suite / "CMakeLists.txt").touch()
    options = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_C_COMPILER": "gcc",
        "CMAKE_CXX_COMPILER": "g++",
        "LLVM_APPEND_VC_REV": "OFF",
        "LLVM_ENABLE_PROJECTS": ";".join(spec.projects),
        "LLVM_TARGETS_TO_BUILD": ";".join(spec.targets),
    }
    cmake.configure(step, work.source / "llvm", work.root / "plain", options)


@contextlib.contextmanager
def _cpu_time(spent: dict[str, float], name: str) -> Iterator[None]:
    start = sum(os.times()[:4])
    yield
    spent[name] += sum(os.times()[:4]) - start
