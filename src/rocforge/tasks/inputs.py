"""Tasks about what goes into a toolchain: recipes, sources and patches."""

from pathlib import Path

from invoke.context import Context

from rocforge.core.errors import BuildError
from rocforge.tasks import console
from rocforge.tasks.console import table, to_json
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import (
    load_recipe,
    make_forge,
)

_DIR_HELP = "The work tree's folder. Default: one in the store, which `clean` leaves alone."


@task(read_only=True, show="Print this recipe, with all that it inherits.")
def recipes(context: Context, show: str = "", json: bool = False) -> None:
    """List the recipes, or show one."""
    import yaml

    from rocforge.workflows import listing

    if show:
        data = listing.describe(load_recipe(show))
        print(to_json(data) if json else yaml.safe_dump(data, sort_keys=False).strip())
    else:
        rows = listing.summaries(console.reporter())
        print(to_json(rows) if json else table([list(row.values()) for row in rows]))


@task(update_lock="First rewrite the recipe's lock file from what the mirror has today.")
def fetch(
    context: Context,
    recipe: str = "",
    locked: bool = False,
    update_lock: bool = False,
    runtime: str = "auto",
) -> None:
    """Download a recipe's source and base (about 430 MB), so that it builds offline."""
    from rocforge.workflows import build

    for line in build.fetch(make_forge(context, locked=locked), load_recipe(recipe), update_lock):
        print(line, flush=True)


@task(
    check="Exit 1 if a patch conflicts. Without this, any report is a success.",
    errata="Report on the fixes for gfx1250, which go on top of the recipe's patches.",
)
def patches(
    context: Context,
    recipe: str = "",
    json: bool = False,
    check: bool = False,
    errata: bool = False,
) -> None:
    """Say for each of a recipe's patches whether it applies. Needs only the source."""
    import msgspec

    from rocforge.workflows.patching import judge

    stacked = judge(make_forge(context), load_recipe(recipe), errata)
    rows = [msgspec.to_builtins(each.state) | {"purpose": each.patch.purpose} for each in stacked]
    lines = [[row["name"], row["status"], row["detail"] or row["purpose"]] for row in rows]
    print(to_json(rows) if json else table(lines))
    if check and (names := [row["name"] for row in rows if row["status"] == "conflicts"]):
        raise BuildError(f"conflicts in {', '.join(names)}", "see `rocforge patch.edit`")


@task("patch.edit", name="A patch of the recipe. Any other name starts a new one.", dir=_DIR_HELP)
def edit(context: Context, name: str, recipe: str = "", dir: str = "") -> None:
    """Print the path of a git work tree that has the stack applied up to this patch."""
    from rocforge.workflows import patching

    print(patching.edit(make_forge(context), name, recipe, dir))


@task("patch.save", name="The patch that was given to patch.edit.", dir=_DIR_HELP)
def save(context: Context, name: str, recipe: str = "", dir: str = "") -> None:
    """Write a work tree back as its patch, refresh those above it, and print the files written."""
    from rocforge.workflows import patching

    saved = patching.save(make_forge(context), name, recipe, dir)
    for path in saved.written:
        print(path)
    saved.source.require_no_conflicts()


@task(
    path="The project's folder. Default: the working directory.",
    name="The recipe's name. Default: that of the folder.",
)
def init(context: Context, path: str = ".", name: str = "") -> None:
    """Write a starter recipe, as the project's default, and tasks.py. Nothing is overwritten."""
    from rocforge.workflows import starter

    reporter = console.reporter()
    for file, text in starter.files(Path(path).expanduser().resolve(), name).items():
        if starter.write(file, text):
            print(file)
        else:
            reporter.warn(
                f"the project has its own {file.name}, which is left as it is; "
                "to see the starter, pass an empty folder as --path"
            )
