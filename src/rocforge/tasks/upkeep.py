"""Tasks that look after the project and the store."""

import json as json_module

from invoke.context import Context

from rocforge import bundled, host, process
from rocforge.errors import BuildError, UsageError, suggest
from rocforge.tasks.support import echo, make_forge, table, task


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


@task(all="Also remove the downloads, toolchains and dialects.")
def clean(context: Context, all: bool = False) -> None:
    """Remove the build folders and logs. The next change to a patch then costs a full overlay."""
    store = make_forge(context).store
    kinds = store.kinds() if all else ["logs", "partial", "work"]
    removed = sum(store.clear(kind) for kind in kinds)
    print(f"Removed {removed} entries from {store.root}")


@task(only="Just `builds`, which takes about 6 minutes, or `emulator` or `containers`: one.")
def bench(context: Context, only: str = "", json: bool = False) -> None:
    """Measure cold, idle and incremental builds in an empty store, and the emulator."""
    import dataclasses

    from rocforge.bench import builds, containers, emulator

    parts = {
        "builds": builds.measure,
        "emulator": emulator.measure,
        "containers": containers.measure,
    }
    if only not in ("", *parts):
        raise UsageError(f"there is no benchmark {only}", suggest(only, parts))
    forge = make_forge(context)
    results = [r for name, measure in parts.items() if only in ("", name) for r in measure(forge)]
    if json:
        print(json_module.dumps([dataclasses.asdict(result) for result in results], indent=2))
        return
    rows = [["", "CPU (s)", "wall (s)", "peak (MB)", "figure", "goal"]]
    for r in results:
        usage = [f"{r.cpu_seconds:.1f}", f"{r.wall_seconds:.2f}", f"{r.peak_bytes / 1e6:.0f}"]
        rows.append([r.name, *usage, r.figure, r.goal])
    print(table(rows))
    print(f"On {host.cores()} cores. Peak memory is that of the largest single process.")
