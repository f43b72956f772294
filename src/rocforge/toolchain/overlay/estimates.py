"""Says so beforehand when patches reach so much that the overlay will take long."""

from collections.abc import Sequence

from rocforge.bases.base import minutes_from_source
from rocforge.store.forge import Forge
from rocforge.toolchain.overlay.graph import Generate

# CPU-seconds, on the machine of docs/performance.md.
_A_FILE = 10
_A_RUN_OF_A_BACK_END = 15
_WORTH_SAYING = 600


def announce_compiling(forge: Forge, files: int) -> None:
    _announce(forge, f"{files} files must be compiled", files * _A_FILE)


def announce_generating(forge: Forge, commands: Sequence[Generate]) -> None:
    runs = sum(map(is_for_a_back_end, commands))
    _announce(forge, f"TableGen must run {runs} times for back ends", runs * _A_RUN_OF_A_BACK_END)


def is_for_a_back_end(command: Generate) -> bool:
    """These take seconds each, where the others take a hundredth of one."""
    return command.outputs[0].startswith("build/lib/Target/")


def _announce(forge: Forge, what: str, cpu_seconds: int) -> None:
    if cpu_seconds >= _WORTH_SAYING:
        jobs = forge.settings.jobs
        forge.reporter.warn(
            f"the patches reach far: {what}, in an estimated {cpu_seconds / 60 / jobs:.0f} minutes "
            f"with {jobs} at a time. A build from source takes about {minutes_from_source():.0f}"
        )
