"""Tasks that test a toolchain, or find out what is wrong."""

import dataclasses
import sys
from collections.abc import Sequence

from invoke.context import Context

from rocforge.core.errors import BuildError, UsageError
from rocforge.tasks.console import echo, table, to_json
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import (
    command_after_dashes,
    device_request,
    load_recipe,
    make_forge,
    spell,
)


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
    recipe: str = "",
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
    from rocforge.workflows.smoke import prepare_reports
    from rocforge.workflows.test import Selection, test

    forge = make_forge(context, runtime=runtime)
    for_smoke = spell(
        {"recipe": recipe, "runtime": runtime, "device": device, "launcher": launcher}
    )
    kernels = device_request(device, launcher) if gpu else None
    chosen = Selection(fast, skip_fast, all, kernels, for_smoke)
    loaded = load_recipe(recipe)
    reports = prepare_reports(loaded, (), junit)
    test(forge, loaded, chosen, runtime, reports[0] if reports else None, echo)


@task(
    builds="toolchain",
    repeatable=["only"],
    only="A file or folder below mlir/test, llvm/test or lld/test. May be repeated.",
)
def check_llvm(
    context: Context,
    recipe: str = "",
    only: Sequence[str] | None = None,
    jobs: str = "",
    runtime: str = "auto",
) -> None:
    """Run LLVM's own lit tests on the toolchain: by default those that the patches can affect."""
    from rocforge.workflows.check_llvm import check

    found = check(make_forge(context, jobs), load_recipe(recipe), only or ())
    if found.expect_errata:
        print(f"{len(found.expect_errata)} tests pass only with the fixes for gfx1250 switched off")
    for name in found.fail_unpatched:
        print(f"left out, as it also fails unpatched: {name}")
    for name in found.need_test_code:
        print(f"left out, as it needs a build with LLVM_INCLUDE_TESTS: {name}")
    print(found.results.summary())
    found.results.require_success("LLVM's tests")


@task(
    good="A commit, tag or branch at which the command succeeds.",
    bad="A later one at which it fails.",
    restart="Forget what an interrupted search of the same kind had found.",
)
def bisect(
    context: Context,
    good: str = "",
    bad: str = "",
    recipe: str = "",
    restart: bool = False,
    jobs: str = "",
) -> None:
    """Find the LLVM commit that broke a command: bisect --good A --bad B -- COMMAND."""
    from rocforge.workflows.bisect.search import Request, search

    command = command_after_dashes()
    if not (good and bad and command):
        raise UsageError("bisect needs two commits and a command", "--good A --bad B -- COMMAND")

    def show(line: str) -> None:
        print(line, end="", file=sys.stderr, flush=True)

    request = Request(load_recipe(recipe), good, bad, command)
    suspects = search(make_forge(context, jobs), request, show, restart)
    print("\n".join(suspects))
    if len(suspects) > 1:
        raise BuildError(
            f"the first bad commit is one of these {len(suspects)}, as the others were skipped"
        )


@task(read_only=True, verify="Read every stored file, not only those whose size or time changed.")
def doctor(context: Context, recipe: str = "", verify: bool = False, json: bool = False) -> None:
    """Check the host, ROCm, the GPU, the engine and the store, and say what would be used."""
    from rocforge.workflows import doctor

    findings = doctor.examine(make_forge(context), load_recipe(recipe), verify)
    rows = [[f.status, f.topic, f.text + (f.hint and f"; {f.hint}")] for f in findings]
    as_data = [dataclasses.asdict(finding) for finding in findings]
    print(to_json(as_data) if json else table(rows))
    if topics := [finding.topic for finding in findings if finding.status == "problem"]:
        raise UsageError(f"something is wrong with: {', '.join(dict.fromkeys(topics))}")
