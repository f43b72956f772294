"""The steps that rocforge runs in a container, and that are no command of their own."""

import json

from invoke.collection import Collection
from invoke.context import Context
from invoke.program import Program

from rocforge import recipes
from rocforge.tasks.building import build_both
from rocforge.tasks.checking import run_lit_tests
from rocforge.tasks.support import make_forge, task


@task()
def build(context: Context, recipe: str, jobs: str = "", locked: bool = False) -> None:
    """Build the toolchain and the dialect, and print where they are."""
    toolchain, dialect = build_both(make_forge(context, jobs, locked), recipe)
    print(json.dumps({"toolchain": str(toolchain.prefix), "dialect": str(dialect)}))


@task()
def disassembler(context: Context, recipe: str, jobs: str = "", locked: bool = False) -> None:
    """Get the disassembler that the emulator needs, and print where it is."""
    from rocforge.toolchain import base

    objdump = base.disassembler(make_forge(context, jobs, locked), recipes.load(recipe))
    print(json.dumps({"objdump": str(objdump.parent.resolve() / objdump.name)}))


@task()
def lit(context: Context, recipe: str) -> None:
    """Run the dialect's tests."""
    run_lit_tests(make_forge(context), recipe)


@task(bus="The GPU's PCI address.")
def probe_gpu(context: Context, bus: str) -> None:
    """Print why HIP cannot use a GPU, or nothing if it can."""
    from rocforge import devices

    print(devices.hip_problem(make_forge(context).settings, bus))


if __name__ == "__main__":
    Program(namespace=Collection(build, disassembler, lit, probe_gpu)).run()
