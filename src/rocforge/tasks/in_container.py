"""The steps that rocforge runs in a container, and that are no command of their own."""

import json

from invoke.collection import Collection
from invoke.context import Context
from invoke.program import Program

from rocforge.tasks.console import echo
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import load_recipe, make_forge


@task(builds="dialect")
def build(context: Context, recipe: str, jobs: str = "", locked: bool = False) -> None:
    """Build the toolchain and the dialect, and print where they are."""
    from rocforge.workflows.build import build_with_tdm

    toolchain, dialect = build_with_tdm(make_forge(context, jobs, locked), load_recipe(recipe))
    print(json.dumps({"toolchain": str(toolchain.prefix), "dialect": str(dialect)}))


@task()
def disassembler(context: Context, recipe: str, jobs: str = "", locked: bool = False) -> None:
    """Get the disassembler that the emulator needs, and print where it is."""
    from rocforge.workflows import tools

    objdump = tools.disassembler(make_forge(context, jobs, locked), load_recipe(recipe))
    print(json.dumps({"objdump": str(objdump.parent.resolve() / objdump.name)}))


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
    Program(namespace=Collection(build, disassembler, lit, probe_gpu)).run()
