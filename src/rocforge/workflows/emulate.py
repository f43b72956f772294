"""Runs a user's command with the emulator as its GPU."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.containers import inside
from rocforge.core import hip, process
from rocforge.core.errors import UnavailableError, UsageError, suggest
from rocforge.devices.drop_in import emulation
from rocforge.devices.drop_in.emulation import Emulation, Setup
from rocforge.devices.drop_in.summary import Summary
from rocforge.emulator.options import Options
from rocforge.gpu.chips import CHIPS
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.workflows import outputs, tools


@dataclass(frozen=True)
class Request:
    """What the user asked for. Without a `chip`, it is the recipe's."""

    chip: str = ""
    options: Options = field(default_factory=Options)
    json: str = ""
    save_faults: str = ""


@dataclass(frozen=True)
class Result:
    summary: Summary
    exit_code: int


def emulate(forge: Forge, recipe: Recipe, command: Sequence[str], request: Request) -> Result:
    check(recipe, command, request)
    signals: list[int] = []
    with emulated_gpu(forge, recipe, request) as gpu:

        def on_signal(number: int) -> None:
            signals.append(number)
            gpu.interrupt()

        own_code = process.run_attached(command, variables(forge, recipe, gpu), on_signal)
        summary = Summary(gpu.setup.chip, gpu.finish(), inside.current())
    for path in outputs.named(request.json):
        outputs.write(path, summary.as_json(own_code).encode())
    if signals:
        return Result(summary, 128 + signals[0])
    return Result(summary, 1 if summary.faults else own_code)


def check(recipe: Recipe, command: Sequence[str], request: Request) -> None:
    """Refuses what cannot work before anything is fetched, and makes the outputs' folders."""
    if not command:
        raise UsageError("there is no command to run", "give one: rocforge emulate -- pytest")
    _chip(recipe, request)
    outputs.prepare(outputs.named(request.json), filter(os.path.isfile, map(Path, command)), recipe)
    for folder in outputs.named(request.save_faults):
        outputs.prepare([folder / "launch.yaml"], [], recipe)


@contextlib.contextmanager
def emulated_gpu(forge: Forge, recipe: Recipe, request: Request) -> Iterator[Emulation]:
    found, options = tools.for_emulating(forge, recipe), request.options
    setup = Setup(
        chip=_chip(recipe, request),
        objdump=str(found.objdump),
        core=str(found.core),
        library=str(tools.drop_in_library(forge)),
        allow=tuple(options.allow),
        step_limit=options.step_limit,
        iterate_bounds=options.iterate_bounds,
        trace_tdm=bool(options.on_transfer),
        save_in="".join(str(folder.absolute()) for folder in outputs.named(request.save_faults)),
    )
    with emulation.start(setup) as gpu:
        yield gpu


def variables(forge: Forge, recipe: Recipe, gpu: Emulation) -> dict[str, str]:
    """What a command needs in its environment, besides ours."""
    added = gpu.variables(os.environ, hides_real_hip=hip.has_library(forge.settings))
    try:
        return added | {"ROCM_PATH": str(tools.rocm_path(forge, recipe, gpu.folder / "toolkit"))}
    except UnavailableError as error:
        forge.reporter.note(f"ROCM_PATH is not set, which only MLIR's linking needs: {error}")
        return added


def _chip(recipe: Recipe, request: Request) -> str:
    chip = request.chip or recipe.spec.rocm.chip
    if chip not in CHIPS:
        raise UsageError(f"the emulator has no {chip}", f"for --chip, {suggest(chip, CHIPS)}")
    return chip
