"""Tasks that look after the project and the store."""

import json as json_module
from collections.abc import Sequence

from invoke.context import Context

from rocforge import bundled, host, process
from rocforge.errors import BuildError, UsageError
from rocforge.tasks.console import table
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.support import echo, make_forge, task


@task(fix="Rewrite the files where a tool knows how.")
def lint(context: Context, fix: bool = False) -> None:
    """Check rocforge's own code with ruff, mypy and clang-format."""
    root = bundled.CHECKOUT
    if not root:
        raise UsageError("lint checks rocforge's own code", "run it in a checkout")
    folders, patterns = ("dialect", "src", "tests"), ("*.cpp", "*.h", "*.cl")
    cpp = sorted(str(p) for f in folders for pattern in patterns for p in (root / f).rglob(pattern))
    checks = [
        ["ruff", "format", *([] if fix else ["--check"])],
        ["ruff", "check", *(["--fix"] if fix else [])],
        ["mypy"],
        ["clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"]), *cpp],
    ]
    failed = [
        tool
        for tool, *options in checks
        if process.run([host.tool(tool), *options], cwd=root, on_line=echo, check=False).exit_code
    ]
    if failed:
        raise BuildError(f"lint failed: {', '.join(failed)}", "`rocforge lint --fix` mends some")


@task(read_only=True, all="Also remove the downloads, toolchains and dialects.")
def clean(context: Context, all: bool = False) -> None:
    """Remove the build folders and logs. The next change to a patch then costs a full overlay."""
    from rocforge.store import layout, upkeep

    forge = make_forge(context)
    kinds = layout.KINDS if all else ["logs", "partial", "staging", "work"]
    if context.config.run.dry:
        for entry in upkeep.entries(forge.store, kinds):
            print(f"would remove {entry}")
        return
    removed, in_use = upkeep.clear(forge.store, kinds)
    for entry in in_use:
        forge.reporter.note(f"Left {entry}, which a running rocforge uses")
    print(f"Removed {removed} entries from {forge.store.root}")


@task(read_only=True, verify="Read every stored file, not only those whose size or time changed.")
def doctor(
    context: Context, recipe: str = DEFAULT_RECIPE, verify: bool = False, json: bool = False
) -> None:
    """Check the host, ROCm, the GPU, the engine and the store, and say what would be used."""
    import dataclasses

    from rocforge import doctor, recipes

    findings = doctor.examine(make_forge(context), recipes.load(recipe), verify)
    rows = [[f.status, f.topic, f.text + (f.hint and f"; {f.hint}")] for f in findings]
    as_data = [dataclasses.asdict(finding) for finding in findings]
    print(json_module.dumps(as_data, indent=2) if json else table(rows))
    if topics := [finding.topic for finding in findings if finding.status == "problem"]:
        raise UsageError(f"something is wrong with: {', '.join(dict.fromkeys(topics))}")


@task(
    repeatable=["only"],
    only="Just this part: builds (7 minutes), source (25), tools, cache, containers or emulator.",
)
def bench(context: Context, only: Sequence[str] | None = None, json: bool = False) -> None:
    """Measure builds, starting from an empty store, and the emulator."""
    import dataclasses

    from rocforge.bench import parts

    results = parts.measure(make_forge(context), only or ())
    if json:
        print(json_module.dumps([dataclasses.asdict(result) for result in results], indent=2))
        return
    rows = [["", "CPU (s)", "wall (s)", "peak (MB)", "figure", "goal"]]
    for r in results:
        taken = ((r.cpu_seconds, ".1f"), (r.wall_seconds, ".2f"), (r.peak_bytes / 1e6, ".0f"))
        usage = [format(value, style) if value else "" for value, style in taken]
        rows.append([r.name, *usage, r.figure, r.goal])
    print(table(rows))
    print(f"On {host.cores()} cores. Peak memory is that of the largest single process.")
