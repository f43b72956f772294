"""What a container adds to a smoke run that has nothing to build."""

import dataclasses

from rocforge.containers import runtime
from rocforge.devtools.bench import measuring
from rocforge.devtools.bench.measuring import Measurement
from rocforge.store.forge import Forge

_RUNS = 3


def measure(forge: Forge) -> list[Measurement]:
    """In the user's own store. CPU time and memory leave out what the engine's children use."""
    if problem := runtime.engine_problem():
        forge.reporter.warn(f"containers are not measured, as {problem}")
        return []

    def smoke(runtime: str) -> Measurement:
        arguments = ["smoke", "--device", "emulator", "--runtime", runtime]
        name = f"warm smoke, runtime {runtime}"
        return measuring.run(forge, name, forge.settings.home, *arguments)[0]

    # In turns, so that a change in the machine's load meets both. The first pair builds.
    _, *pairs = [(smoke("host"), smoke("container")) for _ in range(1 + _RUNS)]
    on_host, contained = (
        sorted(runs, key=lambda m: m.wall_seconds)[_RUNS // 2] for runs in zip(*pairs, strict=True)
    )
    added = f"{contained.wall_seconds - on_host.wall_seconds:+.1f} s"
    return [on_host, dataclasses.replace(contained, figure=added)]
