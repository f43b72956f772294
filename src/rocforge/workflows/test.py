"""Runs the smoke kernels, the dialect's lit tests and, in a checkout, pytest."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.containers import inside, runtime
from rocforge.containers.runtime import Needs
from rocforge.core import bundled, host, process
from rocforge.core.errors import BuildError, UsageError
from rocforge.devices.choice import Request
from rocforge.inputs import recipes
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain.projects import dialect
from rocforge.workflows import contained, smoke
from rocforge.workflows.build import build_with_tdm, fetch

_MAX_WORKERS = 8  # each collects all tests
_NO_TESTS_COLLECTED = 5  # an exit code of pytest

Echo = Callable[[str], None]


@dataclass(frozen=True)
class Selection:
    """Which tests to run."""

    only_fast: bool = False
    skip_fast: bool = False
    with_long: bool = False
    kernels: Request | None = None  # the device for the smoke kernels, if they are wanted
    smoke_arguments: Sequence[str] = ()  # the same, as the flags of `smoke` in a container

    def __post_init__(self) -> None:
        wants_more = self.kernels or self.with_long or self.skip_fast
        if self.only_fast and (wants_more or not bundled.CHECKOUT):
            raise UsageError("--fast needs a checkout, and excludes --gpu, --all and --skip-fast")


def test(
    forge: Forge, recipe: Recipe, chosen: Selection, where: str, junit: Path | None, echo: Echo
) -> None:
    """`where` is the runtime that was asked for. Raises `BuildError` if a test fails."""
    passed, has_toolchain = True, not chosen.only_fast
    if not chosen.only_fast:
        request = chosen.kernels
        needs = smoke.needs((), request) if request else Needs()
        # A launcher is one of the host's programs.
        prefer_container = bool(request and not request.launcher)
        if contained.wants_container(forge, where, lambda: recipe, lambda: needs, prefer_container):
            passed = not request or _kernels_pass_in_container(forge, recipe, chosen, needs)
            has_toolchain = _run_lit_tests_in_container(forge, recipe)
        else:
            if request:
                report = smoke.smoke(forge, recipe, (), request)
                echo(f"{report.as_text()}\n")
                passed = report.ok
            run_lit_tests(forge, recipe, echo)
    if bundled.CHECKOUT:
        if has_toolchain and not forge.settings.offline:
            # The tests never ask the snapshot service, which may be this host's only source.
            list(fetch(forge, recipes.load_bundled()))
        passed &= _pytest_passes(forge, chosen, has_toolchain, junit, echo)
    if not passed:
        raise BuildError("tests failed")


def run_lit_tests(forge: Forge, recipe: Recipe, echo: Echo) -> None:
    results = dialect.run_tests(forge, *build_with_tdm(forge, recipe))
    echo(f"lit: {results.summary()}\n")
    results.require_success("the dialect's tests")


def _pytest_passes(
    forge: Forge, chosen: Selection, has_toolchain: bool, junit: Path | None, echo: Echo
) -> bool:
    terms = {
        "not integration": not has_toolchain,
        "(integration or long)": chosen.skip_fast,
        "not long": not chosen.with_long,
    }
    marks = " and ".join(term for term, applies in terms.items() if applies)
    options = [f"--junitxml={junit.absolute()}"] if junit else []
    if chosen.only_fast:  # the others share one store and one engine, and keep the cores busy
        options.append(f"-n{min(host.cores(), _MAX_WORKERS)}")
    result = process.run(
        [sys.executable, "-u", "-m", "pytest", "-m", marks, *options],
        cwd=bundled.CHECKOUT,
        env={"ROCFORGE_HOME": str(forge.settings.home), **inside.mark("")},
        on_line=echo,
        check=False,
    )
    # Without a toolchain, --skip-fast leaves pytest nothing. A warning has said so.
    return not result.exit_code or (
        result.exit_code == _NO_TESTS_COLLECTED and chosen.skip_fast and not has_toolchain
    )


def _kernels_pass_in_container(
    forge: Forge, recipe: Recipe, chosen: Selection, needs: Needs
) -> bool:
    from rocforge.containers.container import ContainerFailed

    with contained.connect(forge, recipe) as commands:
        tools = commands.prepare()
        try:
            commands.run_kernels(["smoke", *chosen.smoke_arguments], tools, needs)
        except ContainerFailed as failure:
            if failure.exit_code != BuildError.exit_code:
                raise
            return False
    return True


def _run_lit_tests_in_container(forge: Forge, recipe: Recipe) -> bool:
    """Returns whether the host, where pytest runs, can have a toolchain too."""
    with contained.connect(forge, recipe) as commands:
        commands.run_lit_tests()
    obstacle = runtime.find_obstacle(forge, lambda: recipe)
    if obstacle and bundled.CHECKOUT:
        forge.reporter.warn(
            f"pytest leaves out what needs a toolchain, as {obstacle.reason}; "
            "`./run shell -- ./run test` runs it all"
        )
    return not obstacle
