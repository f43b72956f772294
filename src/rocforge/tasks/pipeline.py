"""The task that runs the CI pipeline."""

from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from rocforge import bundled
from rocforge.errors import BuildError, UsageError
from rocforge.tasks.console import table
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.support import echo, make_forge, task


@task(
    read_only=True,
    repeatable=["only", "skip", "require"],
    only="Run just this step. May be repeated.",
    skip="Leave this step out. May be repeated.",
    require="Run this step, and fail if it lacks an engine or a cache. May be repeated.",
    keep_going="Go on after a step has failed.",
    out="The folder for logs, junit.xml, summary.md and the package. Default: dist/ci.",
    file="The pipeline. Default: ci/pipeline.yaml, here or else in rocforge's checkout.",
)
def ci(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    only: Sequence[str] | None = None,
    skip: Sequence[str] | None = None,
    require: Sequence[str] | None = None,
    keep_going: bool = False,
    out: str = "dist/ci",
    file: str = "",
) -> None:
    """Run the CI pipeline: lint, builds, tests and the package. With --dry, list its steps."""
    from rocforge import documents, process
    from rocforge.pipeline import Pipeline, display
    from rocforge.pipeline.execute import Run

    usual = [folder / "pipeline.yaml" for folder in bundled.search_path("ci")]
    found = [Path(file).expanduser()] if file else [path for path in usual if path.is_file()]
    if not found:
        raise UsageError("there is no ci/pipeline.yaml", "write one, or name one with --file")
    jobs = documents.load(found[0], Pipeline).select(only or (), skip or (), require or ())
    if context.config.run.dry:
        print(
            table(
                [[job.name, job.run.replace("{recipe}", process.quote([recipe]))] for job in jobs]
            )
        )
        return
    run = Run(
        make_forge(context).settings,
        display.choose(echo, Path.cwd()),
        folder=Path.cwd(),
        out=Path(out).expanduser().absolute(),
        values={"recipe": recipe},
        required=require or (),
        keep_going=keep_going,
    )
    outcomes = run.execute(jobs)
    print(
        "\n" + table([[o.status.upper(), o.name, f"{o.seconds:.0f} s", o.detail] for o in outcomes])
    )
    if failed := [outcome.name for outcome in outcomes if outcome.status == "fail"]:
        raise BuildError(
            f"the pipeline failed at {', '.join(failed)}", f"the logs are in {run.out}"
        )
