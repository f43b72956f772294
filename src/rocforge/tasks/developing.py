"""Tasks that run the pipeline, the linters and the benchmark."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from rocforge.core import host
from rocforge.core.errors import BuildError
from rocforge.tasks.console import echo, table, to_json
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import (
    load_recipe,
    make_forge,
)


@task(
    read_only=True,
    repeatable=["only", "skip", "require"],
    only="Run just this step. May be repeated.",
    skip="Leave this step out. May be repeated.",
    require="Run this step, and fail if it lacks an engine or a cache. May be repeated.",
    keep_going="Go on after a step has failed.",
    out="The folder for logs, junit.xml, summary.md and the package. Default: dist/ci.",
    file="The pipeline. Default: the project's ci/pipeline.yaml, or else rocforge's own.",
)
def ci(
    context: Context,
    recipe: str = "",
    only: Sequence[str] | None = None,
    skip: Sequence[str] | None = None,
    require: Sequence[str] | None = None,
    keep_going: bool = False,
    out: str = "dist/ci",
    file: str = "",
) -> None:
    """Run the CI pipeline: lint, builds, tests and the package. With --dry, list its steps."""
    from rocforge.core import process
    from rocforge.devtools.pipeline import definition, display
    from rocforge.devtools.pipeline.execute import Run
    from rocforge.inputs.project import Project

    jobs = definition.load(file).select(only or (), skip or (), require or ())
    # The project's own pipeline runs at its root, wherever it is started.
    root = Project.here().root
    folder = root if not file and (root / "ci/pipeline.yaml").is_file() else Path.cwd()
    if not recipe or folder != Path.cwd():
        loaded = load_recipe(recipe)
        recipe = loaded.name if loaded.is_bundled else str(loaded.path)
    if context.config.run.dry:
        print(
            table(
                [[job.name, job.run.replace("{recipe}", process.quote([recipe]))] for job in jobs]
            )
        )
        return
    run = Run(
        make_forge(context).settings,
        display.choose(echo, folder),
        folder=folder,
        out=Path(out).expanduser().absolute(),
        values={"recipe": recipe},
        required=require or (),
        keep_going=keep_going,
    )
    results = run.execute(jobs)
    print(
        "\n" + table([[r.status.upper(), r.name, f"{r.seconds:.0f} s", r.detail] for r in results])
    )
    if failed := [result.name for result in results if result.status == "fail"]:
        raise BuildError(
            f"the pipeline failed at {', '.join(failed)}", f"the logs are in {run.out}"
        )


@task(fix="Rewrite the files where a tool knows how.")
def lint(context: Context, fix: bool = False) -> None:
    """Check rocforge's own code with ruff, mypy, import-linter and clang-format."""
    from rocforge.devtools.lint import lint

    lint(fix, echo)


@task(
    repeatable=["only"],
    only="One of builds (7 minutes), source (25), tools, cache, containers, emulator, emulate.",
)
def bench(context: Context, only: Sequence[str] | None = None, json: bool = False) -> None:
    """Measure builds, starting from an empty store, and the emulator."""
    from rocforge.devtools.bench import parts

    results = parts.measure(make_forge(context), only or ())
    if json:
        print(to_json([dataclasses.asdict(result) for result in results]))
        return
    rows = [["", "CPU (s)", "wall (s)", "peak (MB)", "figure"]]
    for r in results:
        taken = ((r.cpu_seconds, ".1f"), (r.wall_seconds, ".2f"), (r.peak_bytes / 1e6, ".0f"))
        usage = [format(value, style) if value else "" for value, style in taken]
        rows.append([r.name, *usage, r.figure])
    print(table(rows))
    print(f"On {host.cores()} cores. Peak memory is that of the largest single process.")
