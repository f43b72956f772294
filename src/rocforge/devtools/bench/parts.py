"""The parts of the benchmark, in the order in which they run."""

from collections.abc import Callable, Collection

from rocforge.core.errors import UsageError, suggest
from rocforge.devtools.bench import builds, cache, containers, emulate, emulator, source, tools
from rocforge.devtools.bench.measuring import Measurement
from rocforge.store.forge import Forge


def measure(forge: Forge, only: Collection[str]) -> list[Measurement]:
    parts: dict[str, Callable[[Forge], list[Measurement]]] = {
        "builds": builds.measure,
        "source": source.measure,
        "tools": tools.measure,
        "cache": cache.measure,
        "containers": containers.measure,
        "emulator": emulator.measure,
        "emulate": emulate.measure,
    }
    if unknown := sorted(set(only) - parts.keys()):
        raise UsageError(f"there is no benchmark {unknown[0]}", suggest(unknown[0], parts))
    results: list[Measurement] = []
    for name, part in parts.items():
        if name in only or not only:
            results += part(forge)
    return results
