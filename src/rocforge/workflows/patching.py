"""Judging a recipe's patches, and working on one of them."""

import contextlib
import shlex
from pathlib import Path

from rocforge.core.errors import RocforgeError
from rocforge.inputs import patches, recipes, sources
from rocforge.inputs.patches import errata, stack, worktree
from rocforge.inputs.patches.editing import opening, saving
from rocforge.inputs.patches.stack import StackedPatch
from rocforge.inputs.project import Project
from rocforge.inputs.recipes import options
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import release
from rocforge.store.forge import Forge
from rocforge.toolchain.build import describe_edit
from rocforge.toolchain.plan import resolve_binaries
from rocforge.toolchain.source.builder import SourceBuild

_TO_EDIT = ("lld", "lld/test", "llvm/test")  # beside LLVM and MLIR, which every tree has


def judge(forge: Forge, recipe: Recipe, of_errata: bool = False) -> list[StackedPatch]:
    """Says of each patch, or each fix for gfx1250, whether it applies. Needs only the source."""
    listed = patches.load(recipe)
    fixes = errata.load(recipe, listed) if of_errata else []
    source = stack.apply(forge, sources.fetch(forge, recipe.spec.source), listed, errata=fixes)
    release.settle(recipe, source.file)
    return source.errata if of_errata else source.stacked


def edit(forge: Forge, name: str, reference: str, folder: str) -> Path:
    """Opens the work tree of a patch. `reference` names a recipe, or is empty for the usual one."""
    root, recipe = _locate(forge, name, reference, folder)
    folders = [] if recipe.spec.base else options.needed_folders(recipe.spec)
    opening.open_tree(forge, recipe, name, root, [*_TO_EDIT, *folders])
    _describe_to_clangd(forge, root)
    forge.reporter.note(
        f"To build it: rocforge build-llvm --recipe {shlex.quote(str(root / worktree.RECIPE))}"
    )
    return root


def save(forge: Forge, name: str, reference: str, folder: str) -> saving.Saved:
    tree = opening.require(_locate(forge, name, reference, folder)[0], name)
    saved = saving.save(forge, tree)
    forge.reporter.note(f"Saved {name}" if saved.written else f"{tree.root} has no unsaved edits")
    return saved


def _describe_to_clangd(forge: Forge, root: Path) -> None:
    """Takes seconds once the base is there. Until then, it is left to the tree's first build."""
    with contextlib.suppress(RocforgeError):  # such as a conflict, which that build will report
        recipe = recipes.load(str(root / worktree.RECIPE))
        binaries = resolve_binaries(forge, recipe, may_fetch=False)
        if not isinstance(binaries.start, SourceBuild) and forge.store.has(*binaries.start.entry):
            describe_edit(forge, binaries)


def _locate(forge: Forge, name: str, reference: str, folder: str) -> tuple[Path, Recipe]:
    """The work tree and its recipe. A tree that exists stays with the project that opened it."""
    root, project = Path(folder).expanduser().resolve() if folder else None, Project.here()
    if not root and (here := opening.around(Path.cwd())):
        record = here.record()
        root = here.root if record.name == name else None
        reference, project = reference or record.recipe, opening.project_of(record)
    if not (root and worktree.is_one(root)):
        recipe = recipes.load(reference, project=project)
        root = root or opening.default_folder(forge, recipe, name)
        if not worktree.is_one(root):
            return root, recipe
    record = opening.require(root, name).record()
    return root, recipes.load(record.recipe, project=opening.project_of(record))
