"""Tasks that run tests."""

import sys
from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from rocforge import bundled, containers, host, process
from rocforge.containers.needs import Needs
from rocforge.errors import BuildError, UsageError
from rocforge.forge import Forge
from rocforge.tasks import forwarding, needs
from rocforge.tasks.building import build_both
from rocforge.tasks.forwarding import Flags
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.kernel_flags import device_request
from rocforge.tasks.launching import run_smoke_kernels
from rocforge.tasks.support import echo, make_forge, task

_MAX_WORKERS = 8  # each collects all tests


@task(
    builds="dialect",
    forward=False,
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
    forge = make_forge(context, runtime=runtime)
    if fast and (gpu or all or skip_fast or not bundled.CHECKOUT):
        raise UsageError("--fast needs a checkout, and excludes --gpu, --all and --skip-fast")
    flags = {"recipe": recipe, "runtime": runtime, "device": device, "launcher": launcher}
    kernels = needs.of_smoke(flags) if gpu else Needs()
    passed, has_toolchain = True, not fast
    # A launcher is one of the host's programs.
    if not fast and forwarding.wants_container(forge, flags, lambda: kernels, gpu and not launcher):
        passed = not gpu or _kernels_pass_in_container(forge, flags, kernels)
        has_toolchain = _run_lit_tests_in_container(forge, flags)
    elif not fast:
        if gpu:
            report = run_smoke_kernels(forge, recipe, (), device_request(device, launcher))
            print(report.as_text())
            passed = report.ok
        run_lit_tests(forge, recipe)
    if bundled.CHECKOUT:
        terms = {
            "not integration": not has_toolchain,
            "(integration or long)": skip_fast,
            "not long": not all,
        }
        selection = " and ".join(term for term, applies in terms.items() if applies)
        report_to = [f"--junitxml={Path(junit).expanduser().absolute()}"] if junit else []
        # The other tests share one store and one engine, and keep the cores busy themselves.
        workers = [f"-n{min(host.cores(), _MAX_WORKERS)}"] if fast else []
        result = process.run(
            [sys.executable, "-u", "-m", "pytest", "-m", selection, *workers, *report_to],
            cwd=bundled.CHECKOUT,
            env={"ROCFORGE_HOME": str(forge.settings.home), **containers.mark("")},
            on_line=echo,
            check=False,
        )
        passed = passed and not result.exit_code
    if not passed:
        raise BuildError("tests failed")


@task(
    builds="toolchain",
    repeatable=["only"],
    only="A file or folder below mlir/test, or . for all. May be repeated.",
)
def check_llvm(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    only: Sequence[str] | None = None,
    jobs: str = "",
    runtime: str = "auto",
) -> None:
    """Run MLIR's own lit tests on the toolchain: by default those that the patches can affect."""
    from rocforge import recipes
    from rocforge.toolchain import check

    outcome = check.check(make_forge(context, jobs), recipes.load(recipe), only or ())
    for name in outcome.fail_unpatched:
        print(f"left out, as it also fails unpatched: {name}")
    for name in outcome.need_test_code:
        print(f"left out, as it needs a build with LLVM_INCLUDE_TESTS: {name}")
    print(outcome.results.summary())
    outcome.results.require_success("MLIR's tests")


def run_lit_tests(forge: Forge, recipe: str) -> None:
    from rocforge import dialect

    results = dialect.run_tests(forge, *build_both(forge, recipe))
    print(f"lit: {results.summary()}", flush=True)
    results.require_success("the dialect's tests")


def _kernels_pass_in_container(forge: Forge, flags: Flags, kernels: Needs) -> bool:
    from rocforge.containers.commands import Commands
    from rocforge.containers.container import ContainerFailed

    with Commands(forge, forwarding.recipe_of(flags)) as commands:
        tools = commands.prepare()
        try:
            commands.run_kernels(["smoke", *forwarding.spell(flags)], tools, kernels)
        except ContainerFailed as failure:
            if failure.exit_code != BuildError.exit_code:
                raise
            return False
    return True


def _run_lit_tests_in_container(forge: Forge, flags: Flags) -> bool:
    """Returns whether the host, where pytest runs, can have a toolchain too."""
    from rocforge.containers import choice
    from rocforge.containers.commands import Commands

    recipe = forwarding.recipe_of(flags)
    with Commands(forge, recipe) as commands:
        commands.run_lit_tests()
    obstacle = choice.find_obstacle(forge, lambda: recipe)
    if obstacle and bundled.CHECKOUT:
        forge.reporter.warn(
            f"pytest leaves out what needs a toolchain, as {obstacle.reason}; "
            "`./run shell -- ./run test` runs it all"
        )
    return not obstacle
