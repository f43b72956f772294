"""Runs the launch that a launch file describes, and checks its results."""

import functools
from pathlib import Path

import numpy as np

from rocforge.containers import inside
from rocforge.containers.runtime import Needs
from rocforge.devices.choice import Chooser, Request
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.kernels import launch_file
from rocforge.kernels.report import Report
from rocforge.kernels.run import run
from rocforge.store.forge import Forge
from rocforge.workflows import tools
from rocforge.workflows.outputs import output_file


def launch(forge: Forge, recipe: Recipe, file: Path, request: Request, out: str = "") -> Report:
    """With `out`, what the buffers hold afterwards is saved in that folder."""
    code_object, described = launch_file.load(file)
    find_objdump = functools.partial(tools.disassembler, forge, recipe)
    chooser = Chooser(forge.settings, forge.reporter, request, find_objdump)
    done = run(described.kernel, code_object, described, chooser)
    for buffer, contents in done.outcome.contents.items() if out else ():
        np.save(output_file(f"{out}/arg{described.args.index(buffer)}.npy"), contents)
    return Report([done.result], inside.current())


def needs(file: Path, request: Request, out: str, reports: list[Path]) -> Needs:
    """Says what a container must offer. Bad input is refused before one starts."""
    gpus = request.gpus_for([launch_file.load(file)[1]])
    folders = [output_file(f"{out}/arg0.npy").parent] if out else []
    return Needs(
        gpus=gpus,
        reads=launch_file.inputs_of(file),
        writes=[*folders, *reports],
        launch_seconds=request.timeout,
        compiles=False,
        uses_hip=bool(gpus or request.launcher_argv),
    )
