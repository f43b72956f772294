"""Tasks that build a toolchain, a project or an image, and tell where they are."""

import functools
import shlex
from collections.abc import Sequence

from invoke.context import Context
from invoke.exceptions import Exit

from rocforge.core.errors import UsageError, suggest
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import (
    command_after_dashes,
    emulator_options,
    load_recipe,
    make_forge,
)

_CHECK_DEVICES = ("hip", "emulator")


@task(
    builds="toolchain",
    from_source="Build all of LLVM rather than an overlay: about two CPU-hours, and 8 GB.",
)
def build_llvm(
    context: Context,
    recipe: str = "",
    from_source: bool = False,
    jobs: str = "",
    runtime: str = "auto",
    locked: bool = False,
) -> None:
    """Build the patched toolchain, and print its prefix. Takes minutes the first time."""
    from rocforge.workflows.build import build_toolchain

    forge = make_forge(context, jobs, locked, runtime)
    print(build_toolchain(forge, load_recipe(recipe, from_source)))


@task(
    builds="dialect",
    repeatable=["define", "allow"],
    path="An out-of-tree MLIR project. Default: the TDM dialect.",
    define="A CMake option, as NAME=VALUE. May be repeated.",
    check="Then run the project's check target, even if the build was stored already.",
    check_target="Like --check, with a target of your choice.",
    device="With emulator, the checks see the emulator as their GPU. Default: hip, the machine's.",
)
def build_dialect(
    context: Context,
    recipe: str = "",
    path: str = "",
    define: Sequence[str] | None = None,
    check: bool = False,
    check_target: str = "",
    device: str = "hip",
    allow: Sequence[str] | None = None,
    jobs: str = "",
    runtime: str = "auto",
    locked: bool = False,
) -> None:
    """Build the TDM dialect or another MLIR project against the toolchain, and print its prefix."""
    from rocforge.toolchain.projects.dialect import parse_defines, project_at
    from rocforge.workflows.build import build_project

    forge, loaded = make_forge(context, jobs, locked, runtime), load_recipe(recipe)
    target = check_target if check or check_target else None
    build = functools.partial(
        build_project, forge, loaded, project_at(path), parse_defines(define or ()), target
    )
    if device not in _CHECK_DEVICES:
        raise UsageError(f"there is no device named {device}", suggest(device, _CHECK_DEVICES))
    if device == "hip" and not allow:
        print(build())
        return
    if device != "emulator" or target is None:
        raise UsageError("these flags are for emulated checks", "use --check --device emulator")

    from rocforge.workflows.emulate import ProjectCheck, Request

    request = Request(options=emulator_options(allow=allow))
    print(build(ProjectCheck(loaded, request)))


@task(read_only=True, dialect="Print the TDM dialect's prefix instead.")
def prefix(
    context: Context, recipe: str = "", dialect: bool = False, from_source: bool = False
) -> None:
    """Print the prefix of the recipe as it is now: a link that stays the same across builds."""
    from rocforge.workflows.build import locate

    print(locate(make_forge(context), load_recipe(recipe, from_source), dialect))


@task(read_only=True, path="An MLIR project that is built, whose own tools are added too.")
def env(context: Context, recipe: str = "", from_source: bool = False, path: str = "") -> None:
    """Print the lines that make the tools work in a shell: eval "$(rocforge env)"."""
    from rocforge.toolchain.projects.dialect import project_at
    from rocforge.workflows.build import shell_variables

    forge, loaded = make_forge(context), load_recipe(recipe, from_source)
    for name, value in shell_variables(forge, loaded, project_at(path) if path else None).items():
        print(f"export {name}={shlex.quote(value)}")


@task(
    stage="runtime, builder, or dev, which is the default and holds the toolchain and the dialect.",
    no_cache="Build it even if the engine has it, and without the engine's layer cache.",
)
def image(
    context: Context,
    stage: str = "dev",
    recipe: str = "",
    no_cache: bool = False,
    jobs: str = "",
    locked: bool = False,
) -> None:
    """Build a container image unless its inputs are unchanged, and print its tag."""
    from rocforge.workflows.contained import build_image

    print(build_image(make_forge(context, jobs, locked), load_recipe(recipe), stage, no_cache))


@task()
def shell(context: Context, recipe: str = "") -> None:
    """Open the dev image on the working directory, or run a command there: shell -- COMMAND."""
    from rocforge.workflows import contained

    if code := contained.shell(make_forge(context), load_recipe(recipe), command_after_dashes()):
        raise Exit(code=code)
