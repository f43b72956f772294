"""The `rocforge` command: the same tasks, with no tasks.py needed."""

from invoke.exceptions import Exit, ParseError
from invoke.program import Program

from rocforge.core.errors import UsageError
from rocforge.core.version import __version__
from rocforge.tasks.collection import namespace


class _Rocforge(Program):
    def parse_tasks(self) -> None:
        try:
            super().parse_tasks()
        except ParseError as error:
            message = f"error: {error}\nhint: see `rocforge --list` and `rocforge TASK --help`"
            raise Exit(message, UsageError.exit_code) from None


def main() -> None:
    _Rocforge(
        name="rocforge",
        binary="rocforge",
        binary_names=["rocforge"],
        version=__version__,
        namespace=namespace,
    ).run()
