"""The steps that rocforge runs in a container, and that are no command of their own."""

import json

from invoke.collection import Collection
from invoke.context import Context
from invoke.program import Program

from rocforge.store.forge import Forge
from rocforge.tasks.console import echo
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import load_recipe, make_forge


@task(builds="dialect")
def build(context: Context, recipe: str, jobs: str = "", locked: bool = False) -> None:
    """Build the toolchain and the dialect, and print where they are."""
    from rocforge.workflows.build import build_with_tdm

    forge = make_forge(context, jobs, locked)
    toolchain, dialect = build_with_tdm(forge, load_recipe(recipe))
    built = {"toolchain": str(toolchain.prefix), "dialect": str(dialect)}
    print(json.dumps(built | _emulator_paths(forge, recipe)))


@task()
def emulator(context: Context, recipe: str, jobs: str = "", locked: bool = False) -> None:
    """Get the disassembler and the core that the emulator needs, and print where they are."""
    print(json.dumps(_emulator_paths(make_forge(context, jobs, locked), recipe)))


def _emulator_paths(forge: Forge, recipe: str) -> dict[str, str]:
    from rocforge.workflows.tools import for_emulating

    paths = vars(for_emulating(forge, load_recipe(recipe)))
    return {name: str(path.parent.resolve() / path.name) for name, path in paths.items()}


@task()
def lit(context: Context, recipe: str) -> None:
    """Run the dialect's tests."""
    from rocforge.workflows.test import run_lit_tests

    run_lit_tests(make_forge(context), load_recipe(recipe), echo)


@task(bus="The GPU's PCI address.")
def probe_gpu(context: Context, bus: str) -> None:
    """Print why HIP cannot use a GPU, or nothing if it can."""
    from rocforge.devices.choice import hip_problem

    print(hip_problem(make_forge(context).settings, bus))


if __name__ == "__main__":
    Program(namespace=Collection(build, emulator, lit, probe_gpu)).run()
