"""Tasks that run tests."""

import sys
from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from rocforge import bundled, process
from rocforge.errors import BuildError, UsageError
from rocforge.tasks.building import build_both
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.launching import device_request, run_smoke_kernels
from rocforge.tasks.support import echo, make_forge, task


@task(
    fast="Only the tests that need no toolchain. Takes seconds.",
    skip_fast="Leave out what --fast runs.",
    junit="Also write pytest's results to this file as JUnit XML.",
    gpu="Also run the smoke kernels, on --device.",
    all="Also run the long tests, which add minutes.",
)
def test(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    fast: bool = False,
    skip_fast: bool = False,
    junit: str = "",
    gpu: bool = False,
    all: bool = False,
    device: str = "auto",
    launcher: str = "",
    runtime: str = "auto",
) -> None:
    """Run the dialect's lit tests and, in a checkout, pytest. Builds what they need."""
    from rocforge import dialect

    forge = make_forge(context, runtime=runtime)
    if fast and (gpu or all or skip_fast or not bundled.CHECKOUT):
        raise UsageError("--fast needs a checkout, and excludes --gpu, --all and --skip-fast")
    passed = True
    if gpu:
        report = run_smoke_kernels(forge, recipe, (), device_request(device, launcher))
        print(report.as_text())
        passed = report.ok
    if not fast:
        results = dialect.run_tests(forge, *build_both(forge, recipe))
        print(f"lit: {results.summary()}", flush=True)
        results.require_success("the dialect's tests")
    if bundled.CHECKOUT:
        terms = {"not integration": fast, "(integration or long)": skip_fast, "not long": not all}
        selection = " and ".join(term for term, applies in terms.items() if applies)
        report_to = [f"--junitxml={Path(junit).expanduser().absolute()}"] if junit else []
        result = process.run(
            [sys.executable, "-u", "-m", "pytest", "-m", selection, *report_to],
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
