"""Tasks that build rocforge's images, and open a shell in one."""

from invoke.context import Context
from invoke.exceptions import Exit

from rocforge.errors import UsageError, suggest
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.support import command_after_dashes, make_forge, task

_STAGES = ("runtime", "builder", "dev")


@task(
    stage="runtime, builder, or dev, which is the default and holds the toolchain and the dialect.",
    no_cache="Build it even if the engine has it, and without the engine's layer cache.",
)
def image(
    context: Context,
    stage: str = "dev",
    recipe: str = DEFAULT_RECIPE,
    no_cache: bool = False,
    jobs: str = "",
    locked: bool = False,
) -> None:
    """Build a container image unless its inputs are unchanged, and print its tag."""
    from rocforge import recipes
    from rocforge.containers.commands import Commands

    if stage not in _STAGES:
        raise UsageError(f"there is no stage {stage}", suggest(stage, _STAGES))
    with Commands(make_forge(context, jobs, locked), recipes.load(recipe)) as commands:
        tag = (
            commands.dev_image(no_cache)
            if stage == "dev"
            else commands.images.stage(stage, no_cache)
        )
        commands.images.mark_latest(tag)
    print(tag)


@task()
def shell(context: Context, recipe: str = DEFAULT_RECIPE) -> None:
    """Open the dev image on the working directory, or run a command there: shell -- COMMAND."""
    from rocforge import recipes
    from rocforge.containers.commands import Commands
    from rocforge.devices import topology

    gpus = [gpu for gpu in topology.gpus() if gpu.is_accessible]
    with Commands(make_forge(context), recipes.load(recipe)) as commands:
        if exit_code := commands.shell(command_after_dashes(), gpus):
            raise Exit(code=exit_code)
