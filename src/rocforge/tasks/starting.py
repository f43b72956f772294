"""The task that brings rocforge into another project."""

from pathlib import Path

from invoke.context import Context

from rocforge.tasks import console
from rocforge.tasks.support import task


@task(
    path="The project's folder. Default: the working directory.",
    name="The recipe's name. Default: that of the folder.",
)
def init(context: Context, path: str = ".", name: str = "") -> None:
    """Write a starter recipe and tasks.py into a project. Existing files are left as they are."""
    from rocforge import starter

    reporter = console.reporter()
    for file, text in starter.files(Path(path).expanduser().resolve(), name).items():
        if starter.write(file, text):
            print(file)
        else:
            reporter.warn(
                f"the project has its own {file.name}, which is left as it is; "
                "to see the starter, pass an empty folder as --path"
            )
