"""Tasks for working on LLVM: editing a patch, and finding the commit that broke something."""

import os
import shlex
import sys
from pathlib import Path

from invoke.collection import Collection
from invoke.context import Context

from rocforge.errors import BuildError, UsageError
from rocforge.forge import Forge
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.support import command_after_dashes, make_forge, task

_DIR_HELP = "The work tree's folder. Default: one in the store, which `clean` leaves alone."


@task(name="A patch of the recipe. Any other name starts a new one.", dir=_DIR_HELP)
def edit(context: Context, name: str, recipe: str = DEFAULT_RECIPE, dir: str = "") -> None:
    """Print the path of a git work tree that has the stack applied up to this patch."""
    from rocforge import recipes
    from rocforge.patches import editing, worktree
    from rocforge.toolchain.source import options

    forge = make_forge(context)
    root, recipe = _locate(forge, name, recipe, dir)
    loaded = recipes.load(recipe)
    folders = [] if loaded.spec.base else options.needed_folders(loaded.spec)
    editing.open_tree(forge, loaded, name, root, folders)
    forge.reporter.note(
        f"To build it: rocforge build-llvm --recipe {shlex.quote(str(root / worktree.RECIPE))}"
    )
    print(root)


@task(name="The patch that was given to patch.edit.", dir=_DIR_HELP)
def save(context: Context, name: str, recipe: str = DEFAULT_RECIPE, dir: str = "") -> None:
    """Write a work tree back as its patch, refresh those above it, and print the files written."""
    from rocforge.patches import editing
    from rocforge.patches.editing import saving

    forge = make_forge(context)
    tree = editing.require(_locate(forge, name, recipe, dir)[0], name)
    saved = saving.save(forge, tree)
    for path in saved.written:
        print(path)
    forge.reporter.note(f"Saved {name}" if saved.written else f"{tree.root} has no unsaved edits")
    saved.source.require_no_conflicts()


patch = Collection("patch", edit, save)


@task(
    good="A commit, tag or branch at which the command succeeds.",
    bad="A later one at which it fails.",
    restart="Forget what an interrupted search of the same kind had found.",
)
def bisect(
    context: Context,
    good: str = "",
    bad: str = "",
    recipe: str = DEFAULT_RECIPE,
    restart: bool = False,
    jobs: str = "",
) -> None:
    """Find the LLVM commit that broke a command: bisect --good A --bad B -- COMMAND."""
    from rocforge import recipes
    from rocforge.bisect import Request, search

    command = command_after_dashes()
    if not (good and bad and command):
        raise UsageError("bisect needs two commits and a command", "--good A --bad B -- COMMAND")

    def show(line: str) -> None:
        print(line, end="", file=sys.stderr, flush=True)

    request = Request(recipes.load(recipe), good, bad, command)
    suspects = search(make_forge(context, jobs), request, show, restart)
    print("\n".join(suspects))
    if len(suspects) > 1:
        raise BuildError(
            f"the first bad commit is one of these {len(suspects)}, as the others were skipped"
        )


def _locate(forge: Forge, name: str, recipe: str, folder: str) -> tuple[Path, str]:
    """The work tree and its recipe. One that exists is worked on from where it was opened."""
    from rocforge import recipes
    from rocforge.patches import editing, worktree

    root = Path(folder).expanduser().resolve() if folder else None
    if not root and (here := editing.around(Path.cwd())):
        record = here.record()
        root = here.root if record.name == name else None
        recipe = record.recipe if recipe == DEFAULT_RECIPE else recipe
        recipe = str(Path(recipe).resolve()) if Path(recipe).is_file() else recipe
        os.chdir(record.project)
    root = root or editing.default_folder(forge, recipes.load(recipe), name)
    if not worktree.is_one(root):
        return root, recipe
    record = editing.require(root, name).record()
    os.chdir(record.project)
    return root, record.recipe
