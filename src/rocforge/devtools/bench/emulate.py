"""What `emulate` adds to a command's start, and to small tests beside Triton's compiler."""

import importlib.util
import json
import statistics
import sys
from dataclasses import replace
from pathlib import Path

from rocforge.core.errors import BuildError
from rocforge.devtools.bench import measuring
from rocforge.devtools.bench.measuring import Measurement
from rocforge.store.forge import Forge

_ROUNDS = 5
_FIRST_CALL = "import ctypes; ctypes.CDLL('libamdhip64.so').hipInit(0)"


def measure(forge: Forge) -> list[Measurement]:
    _emulate(forge, "emulate, once its tools are there", "true")
    rows = [
        _median(forge, "emulate, around a command that does nothing", "true"),
        _median(forge, "the same, with a first call of HIP", sys.executable, "-Sc", _FIRST_CALL),
    ]
    if not importlib.util.find_spec("triton"):
        forge.reporter.note("Without Triton, the small tests are left out")
        return rows
    return [*rows, _small_tests(forge)]


def _emulate(
    forge: Forge, name: str, *command: str | Path, env: dict[str, str] | None = None
) -> tuple[Measurement, str]:
    return measuring.run(forge, name, forge.settings.home, "emulate", "--", *command, env=env)


def _median(forge: Forge, name: str, *command: str) -> Measurement:
    runs = [_emulate(forge, name, *command)[0] for _ in range(_ROUNDS)]
    wall = statistics.median(run.wall_seconds for run in runs)
    return next(run for run in runs if run.wall_seconds == wall)


def _small_tests(forge: Forge) -> Measurement:
    with forge.store.scratch() as cache:
        script, env = Path(__file__).with_name("small_tests.py"), {"TRITON_HOME": str(cache)}
        whole, output = _emulate(forge, "small Triton tests", sys.executable, script, env=env)
    answer = json.loads(output)
    if not answer["is_right"]:
        raise BuildError("the emulator gave wrong results for the small Triton tests")
    figure = f"launches take {answer['launching'] / answer['compiling']:.2f} of the compiler's time"
    return replace(whole, figure=figure)
