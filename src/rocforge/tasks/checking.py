"""Tasks that run kernels and tests."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from rocforge import bundled, process
from rocforge.errors import BuildError, UsageError
from rocforge.forge import Forge
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.support import echo, make_forge, task

if TYPE_CHECKING:
    from rocforge.kernels.report import Report
    from rocforge.toolchain import Toolchain


@task(
    repeatable=["only"],
    only="Run just this kernel. May be repeated.",
    junit="Also write the results to this file as JUnit XML.",
)
def smoke(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    only: Sequence[str] | None = None,
    device: str = "auto",
    runtime: str = "auto",
    junit: str = "",
    json: bool = False,
    jobs: str = "",
    locked: bool = False,
) -> None:
    """Build what is missing, then compile the smoke kernels, run them and check their results."""
    forge = make_forge(context, jobs, locked, runtime)
    junit_path = Path(junit).expanduser()
    if junit and junit_path.is_dir():
        raise UsageError(f"--junit is {junit}, which is a folder", "name a file")
    report = _run_kernels(forge, recipe, only or (), device)
    print(report.as_json("host") if json else report.as_text())
    if junit:
        junit_path.parent.mkdir(parents=True, exist_ok=True)
        junit_path.write_text(report.as_junit(), encoding="utf-8")
    if not report.ok:
        raise BuildError("the smoke run failed")


@task(
    fast="Only the tests that need no toolchain. Takes seconds.",
    gpu="Also run the smoke kernels, on --device.",
    all="Also run the long tests, which add minutes.",
)
def test(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    fast: bool = False,
    gpu: bool = False,
    all: bool = False,
    device: str = "auto",
    runtime: str = "auto",
) -> None:
    """Run the dialect's lit tests and, in a checkout, pytest. Builds what they need."""
    from rocforge import dialect

    forge = make_forge(context, runtime=runtime)
    if fast and (gpu or all or not bundled.CHECKOUT):
        raise UsageError("--fast needs a checkout, and goes with neither --gpu nor --all")
    passed = True
    if gpu:
        report = _run_kernels(forge, recipe, (), device)
        print(report.as_text())
        passed = report.ok
    if not fast:
        results = dialect.run_tests(forge, *_build(forge, recipe))
        print(f"lit: {results.summary()}", flush=True)
        results.require_success("the dialect's tests")
    if bundled.CHECKOUT:
        selection = "not integration" if fast else "" if all else "not long"
        result = process.run(
            [sys.executable, "-u", "-m", "pytest", "-m", selection],
            cwd=bundled.CHECKOUT,
            env={"ROCFORGE_HOME": str(forge.settings.home)},
            on_line=echo,
            check=False,
        )
        passed = passed and not result.exit_code
    if not passed:
        raise BuildError("tests failed")


@task(repeatable=["only"], only="A file or folder below mlir/test, or . for all. May be repeated.")
def check_llvm(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    only: Sequence[str] | None = None,
    jobs: str = "",
) -> None:
    """Run MLIR's own lit tests on the toolchain: by default those that the patches can affect."""
    from rocforge import recipes
    from rocforge.toolchain import check

    outcome = check.check(make_forge(context, jobs), recipes.load(recipe), only or ())
    for name in outcome.fail_unpatched:
        print(f"left out, as it also fails unpatched: {name}")
    print(outcome.results.summary())
    outcome.results.require_success("MLIR's tests")


def _build(forge: Forge, recipe: str) -> tuple["Toolchain", Path]:
    from rocforge import dialect, recipes
    from rocforge.toolchain.build import build

    loaded = recipes.load(recipe)
    toolchain = build(forge, loaded)
    built = dialect.build(forge, toolchain)
    forge.store.link("dialect", loaded.link_name, built)
    return toolchain, built


def _run_kernels(forge: Forge, recipe: str, only: Sequence[str], device: str) -> "Report":
    from rocforge import devices
    from rocforge.kernels.compile import KernelTools
    from rocforge.kernels.smoke import run_smoke, select

    devices.check_device_name(device)
    kernels = select(only)
    toolchain, dialect = _build(forge, recipe)
    tools = KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)
    return run_smoke(forge, kernels, tools, device)
