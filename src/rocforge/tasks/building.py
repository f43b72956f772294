"""Tasks that build a toolchain or a dialect, and tell where they are."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from rocforge import host
from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.support import make_forge, task

if TYPE_CHECKING:
    from rocforge.toolchain import Toolchain


@task(
    builds="toolchain",
    from_source="Build all of LLVM rather than an overlay: about two CPU-hours, and 8 GB.",
)
def build_llvm(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    from_source: bool = False,
    jobs: str = "",
    runtime: str = "auto",
    locked: bool = False,
) -> None:
    """Build the patched toolchain, and print its prefix. Takes minutes the first time."""
    from rocforge import recipes, toolchain
    from rocforge.toolchain.build import build

    forge, loaded = make_forge(context, jobs, locked, runtime), recipes.load(recipe, from_source)
    build(forge, loaded)
    print(toolchain.stable_link(forge, loaded))


@task(
    builds="dialect",
    repeatable=["define"],
    path="An out-of-tree MLIR project. Default: the TDM dialect.",
    define="A CMake option, as NAME=VALUE. May be repeated.",
    check="Then run the project's check target, even if the build was stored already.",
    check_target="Like --check, with a target of your choice.",
)
def build_dialect(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    path: str = "",
    define: Sequence[str] | None = None,
    check: bool = False,
    check_target: str = "",
    jobs: str = "",
    runtime: str = "auto",
    locked: bool = False,
) -> None:
    """Build the TDM dialect or another MLIR project against the toolchain, and print its prefix."""
    from rocforge import dialect, recipes
    from rocforge.toolchain.build import build
    from rocforge.toolchain.project import Project

    forge, loaded = make_forge(context, jobs, locked, runtime), recipes.load(recipe)
    project, defines = dialect.project_at(path), dialect.parse_defines(define or ())
    dialect.check_request(loaded, project, defines)
    toolchain = build(forge, loaded)
    link = dialect.link(forge, loaded, project, dialect.build(forge, toolchain, project, defines))
    if check or check_target:
        forge.reporter.note(Project(forge, toolchain, project, defines).check(check_target).strip())
    print(link)


@task(read_only=True, dialect="Print the TDM dialect's prefix instead.")
def prefix(context: Context, recipe: str = DEFAULT_RECIPE, dialect: bool = False) -> None:
    """Print the toolchain's prefix: a link that stays the same when it is rebuilt."""
    from rocforge import recipes, toolchain

    kind = "dialect" if dialect else "prefix"
    print(toolchain.stable_link(make_forge(context), recipes.load(recipe), kind))


@task(read_only=True)
def env(context: Context, recipe: str = DEFAULT_RECIPE) -> None:
    """Print the lines that make the tools work in a shell: eval "$(rocforge env)"."""
    from rocforge import recipes
    from rocforge.toolchain import environment

    forge = make_forge(context)
    if not forge.settings.toolchain and (problem := host.glibc_problem()):
        raise UsageError(f"the tools run only in a container, as {problem}", "use `rocforge shell`")
    exports = environment.variables(forge, recipes.load(recipe))
    if "ROCM_PATH" not in exports:
        forge.reporter.note(
            "Your ROCM_PATH is left as it is. If that ROCm predates your chip, pass "
            '--gpu-module-to-binary="toolkit=$ROCFORGE_TOOLKIT".'
        )
    for name, value in exports.items():
        print(f"export {name}={shlex.quote(value)}")


def build_both(forge: Forge, recipe: str) -> tuple["Toolchain", Path]:
    """The recipe's toolchain, and the prefix of the TDM dialect built against it."""
    from rocforge import dialect, recipes
    from rocforge.toolchain.build import build

    loaded = recipes.load(recipe)
    dialect.require_tdm(loaded)
    toolchain = build(forge, loaded)
    built = dialect.build(forge, toolchain)
    dialect.link(forge, loaded, dialect.TDM, built)
    return toolchain, built
