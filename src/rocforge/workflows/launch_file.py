"""Runs the launch that a launch file describes, and checks its results."""

import functools
from pathlib import Path
from urllib.parse import quote

import numpy as np

from rocforge.containers import inside
from rocforge.containers.runtime import Needs
from rocforge.devices.choice import Chooser, Request
from rocforge.gpu.launch import Buffer, Launch
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.kernels import launch_file
from rocforge.kernels.report import Report
from rocforge.kernels.run import run
from rocforge.store.forge import Forge
from rocforge.workflows import outputs, tools


def launch(
    forge: Forge, recipe: Recipe, file: Path, request: Request, out: str = "", junit: str = ""
) -> Report:
    """With `out`, what the buffers hold afterwards is saved in that folder."""
    code_object, described = launch_file.load(file)
    saved = _prepare_outputs(recipe, file, described, out, junit)
    find_tools = functools.partial(tools.for_emulating, forge, recipe)
    chooser = Chooser(forge.settings, forge.reporter, request, find_tools)
    done = run(described.kernel, code_object, described, chooser)
    for buffer, contents in done.outcome.contents.items():
        if buffer in saved:
            outputs.write(saved[buffer], functools.partial(np.save, arr=contents))
    report = Report([done.result], inside.current())
    for path in outputs.named(junit):
        outputs.write(path, report.as_junit().encode())
    return report


def needs(recipe: Recipe, file: Path, request: Request, out: str, junit: str) -> Needs:
    """Says what a container must offer. Bad input is refused before one starts."""
    described = launch_file.load(file)[1]
    gpus = request.gpus_for([described])
    saved = _prepare_outputs(recipe, file, described, out, junit)
    return Needs(
        gpus=gpus,
        reads=launch_file.inputs_of(file),
        writes=[*{path.parent for path in saved.values()}, *outputs.named(junit)],
        launch_seconds=request.timeout,
        compiles=False,
        uses_hip=bool(gpus or request.launcher_argv),
    )


def _prepare_outputs(
    recipe: Recipe, file: Path, described: Launch, out: str, junit: str
) -> dict[Buffer, Path]:
    """Returns the file in which each buffer is to be saved, if any is."""
    saved = {
        buffer: folder / f"{_output_name(described, buffer)}.npy"
        for folder in outputs.named(out)
        for buffer in described.buffers
    }
    outputs.prepare([*saved.values(), *outputs.named(junit)], launch_file.inputs_of(file), recipe)
    return saved


def _output_name(described: Launch, buffer: Buffer) -> str:
    if buffer in (*described.others, *described.variables):
        return quote(buffer.name, safe="")
    return f"arg{[arg is buffer for arg in described.args].index(True)}"
