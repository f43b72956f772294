"""The source build against the best plain one, both estimated from one sample of libraries."""

import dataclasses
import re
from pathlib import Path

from rocforge.core import cmake
from rocforge.core.steps import Step
from rocforge.devtools.bench import compilations, sample
from rocforge.devtools.bench.compilations import Build
from rocforge.devtools.bench.measuring import Measurement
from rocforge.inputs import recipes
from rocforge.inputs.recipes import options
from rocforge.store.forge import Forge
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.source.builder import SourceBuild

_RECIPE = "llvm-23-static"
_LIBRARY = re.compile(r"(obj\.)?(LLVM|MLIR)\w+|lld[A-Z]\w+")


def measure(forge: Forge) -> list[Measurement]:
    forge = Forge(dataclasses.replace(forge.settings, ccache=False, workers=""), forge.reporter)
    binaries = resolve(forge, recipes.load_bundled(_RECIPE)).binaries
    start = binaries.start
    assert isinstance(start, SourceBuild)
    tree = binaries.stack.apply(forge).tree
    with start.configured(forge, tree) as work, forge.store.scratch() as folder:
        work.make(["build.ninja"])
        with forge.step("Configure a plain build") as step:
            _configure_plain(forge, step, start, work.source, folder)
            plain = Build.read(step, folder, cmake.ENVIRONMENT)
            tuned = Build.read(step, work.build, work.environment())
        work.make(list(tuned.generators))

        files = {target: len(commands) for target, commands in plain.compilations.items()}
        chosen = sample.draw({n: c for n, c in files.items() if _LIBRARY.fullmatch(n)}, files)
        ours = compilations.compile_sample(forge, "Compile, tuned", tuned, chosen, work.build)
        theirs = compilations.compile_sample(forge, "Compile, plain", plain, chosen, work.build)
        generators = compilations.generate(forge, tuned)

    baseline, estimate = (sample.estimate(s, files) + generators for s in (theirs, ours))
    sampled, everything = sum(files[name] for name in chosen), sum(files.values())
    plain_sum, our_sum = sum(theirs.values()), sum(ours.values())
    share = f"{len(chosen)} libraries, {sampled} files ({sampled / everything:.1%})"
    return [
        Measurement("sample, plain", plain_sum, figure=share),
        Measurement("sample, tuned", our_sum, figure=f"{our_sum / plain_sum:.2f} of that"),
        Measurement("generators", generators, figure="in either build"),
        Measurement("plain build (estimate)", baseline, figure=f"{everything} files"),
        Measurement(
            "source build (estimate)", estimate, figure=f"{estimate / baseline:.2f} of plain"
        ),
    ]


def _configure_plain(
    forge: Forge, step: Step, build: SourceBuild, source: Path, folder: Path
) -> None:
    """The same compiler, linker and options, with CMake's Release and LLVM's own headers."""
    compiler = build.compiler.materialise(forge)
    same = {n: v for n, v in options.of(build.spec).items() if not n.endswith("_FLAGS_RELEASE")}
    tools: cmake.Options = {
        "CMAKE_C_COMPILER": compiler.c,
        "CMAKE_CXX_COMPILER": compiler.cxx,
        "LLVM_USE_LINKER": "lld",
    }
    path = cmake.ENVIRONMENT.plus({"PATH": compiler.search_path})
    wanted = {**options.unwanted_tools(source), **same, **tools}
    cmake.configure(step, source / "llvm", folder, wanted, path)
