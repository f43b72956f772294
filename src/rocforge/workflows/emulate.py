"""Runs a user's command with the emulator as its GPU."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.containers import inside
from rocforge.containers.runtime import Needs
from rocforge.core import hip, process
from rocforge.core.errors import BuildError, UnavailableError, UsageError, suggest
from rocforge.devices.drop_in import emulation
from rocforge.devices.drop_in.emulation import Emulation, Setup
from rocforge.devices.drop_in.summary import Summary
from rocforge.emulator.options import Options
from rocforge.gpu.chips import CHIPS
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain import current
from rocforge.toolchain.projects.build_folder import BuildFolder
from rocforge.workflows import contained, outputs, tools


@dataclass(frozen=True)
class Request:
    """What the user asked for. Without a `chip`, it is the recipe's."""

    chip: str = ""
    options: Options = field(default_factory=Options)
    json: str = ""
    save_faults: str = ""


def emulate(forge: Forge, recipe: Recipe, command: Sequence[str], request: Request) -> int:
    """Returns the exit code: that of a signal to us, 1 after a fault, or else the command's."""
    signals: list[int] = []
    with emulated_gpu(forge, recipe, request) as gpu:

        def on_signal(number: int) -> None:
            signals.append(number)
            gpu.interrupt()

        variables = _variables(forge, recipe, gpu, command[0])
        own_code = process.run_attached(command, variables, on_signal)
        summary = Summary(gpu.setup.chip, gpu.finish(), inside.current())
    forge.reporter.note(summary.as_text())  # stdout is the command's
    for path in outputs.named(request.json):
        outputs.write(path, summary.as_json(own_code).encode())
    if signals:
        return 128 + signals[0]
    return 1 if summary.faults else own_code


@dataclass(frozen=True)
class ProjectCheck:
    """Runs a project's check target with the emulator as its GPU, and returns what it printed."""

    recipe: Recipe
    request: Request

    def __post_init__(self) -> None:
        _chip(self.recipe, self.request)

    def __call__(self, folder: BuildFolder, target: str) -> str:
        forge = folder.forge
        with emulated_gpu(forge, self.recipe, self.request) as gpu:
            try:
                output = folder.check(target, gpu.variables)
            except process.CommandError:
                forge.reporter.note(Summary(gpu.setup.chip, gpu.finish()).as_text())
                raise
            summary = Summary(gpu.setup.chip, gpu.finish())
        output = f"{output.rstrip()}\n{summary.as_text()}"
        if summary.faults:
            forge.reporter.note(output)
            raise BuildError("the checks have passed, but a kernel of theirs has a fault")
        return output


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
    with emulation.start(setup, hides_real_hip=hip.has_library(forge.settings)) as gpu:
        yield gpu


def in_container(
    forge: Forge, recipe: Recipe, flags: Sequence[str], command: Sequence[str], request: Request
) -> int:
    """Runs `emulate` with these flags in the builder, and returns its exit code."""
    program, *rest = command
    installed = _installation_of(program)
    if installed:
        program = str(installed[0])
    writes = [*outputs.named(request.json), *outputs.named(request.save_faults)]
    with contained.connect(forge, recipe) as commands:
        arguments = ["emulate", *flags, "--", program, *rest]
        return commands.run_for_user(arguments, Needs(reads=installed, writes=writes))


def _installation_of(program: str) -> list[Path]:
    """What a container needs of the host to run it: the program, and its virtual environment."""
    if not (found := shutil.which(program)):
        return []
    path = Path(found).absolute()
    environment = path.parent.parent
    if (environment / "pyvenv.cfg").exists():
        return [path, environment, (environment / "bin/python").resolve().parent.parent]
    # The image has a system of its own.
    return [] if path.resolve().is_relative_to("/usr") or os.sep not in program else [path]


def _variables(forge: Forge, recipe: Recipe, gpu: Emulation, program: str) -> dict[str, str]:
    """What the command gets in its environment, besides ours."""
    added = inside.without_own_code()
    added |= gpu.variables(os.environ | added)
    # Triton compiles its launcher with the host's compiler.
    is_missing = not (shutil.which(program) and (shutil.which("gcc") or shutil.which("clang")))
    if is_missing and (toolchain := current.toolchain(forge, recipe)):
        added["PATH"] += f"{os.pathsep}{toolchain.prefix / 'bin'}"
    try:
        added["ROCM_PATH"] = str(tools.rocm_path(forge, recipe, gpu.folder / "toolkit"))
    except UnavailableError as error:
        forge.reporter.note(f"ROCM_PATH is not set, which only MLIR's linking needs: {error}")
    return added


def _chip(recipe: Recipe, request: Request) -> str:
    chip = request.chip or recipe.spec.rocm.chip
    if chip not in CHIPS:
        raise UsageError(f"the emulator has no {chip}", f"for --chip, {suggest(chip, CHIPS)}")
    return chip
