"""The files with which another project starts to use rocforge."""

import os
import re
from pathlib import Path

from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.project import DEFAULT_FILE, Default

_RECIPE = """\
# The toolchain of this project. `rocforge recipes --show {name}` shows all that it inherits.
schema: 1
extends: {default}

# Your own patches: files, folders, globs or a series, by path from this file.
# The list replaces the inherited one.
# patches: [{patches}, ../patches/my-fix.patch]

# MLIR's Python bindings.
# python: true

# Your own commit of LLVM. That takes a build from source.
# source:
#   - {{git: "https://github.com/llvm/llvm-project", ref: COMMIT}}
# In place of COMMIT, {{file: ../llvm-commit.txt}} reads it from your own pin file.
"""

_DEFAULT = """\
# The recipe that rocforge uses in this project, unless --recipe names another.
{name}
"""

_TASKS = '''\
"""`invoke build` builds this project against its toolchain, and `invoke check` tests it too."""

from pathlib import Path

from invoke import Collection, task

import rocforge.tasks
from rocforge.tasks.building import build_dialect, build_llvm, env

ROOT = Path(__file__).resolve().parent
RECIPE = str(ROOT / "recipes" / "{name}.yaml")

HELP = {{
    "recipe": "Another recipe than this project's.",
    "jobs": "Compilers at once. Default: what cores and memory allow.",
    "runtime": "Where the work is done: host, container or auto.",
    "locked": "Fail rather than take another revision of a locked package.",
}}
PROJECT_HELP = HELP | {{"define": "A CMake option, as NAME=VALUE. May be repeated."}}


@task(help=HELP | {{"from-source": "Build all of LLVM, even if the recipe has a base."}})
def llvm(context, recipe=RECIPE, jobs="", runtime="auto", locked=False, from_source=False):
    """Build the toolchain, and print its prefix."""
    build_llvm(context, recipe, from_source, jobs=jobs, runtime=runtime, locked=locked)


@task(iterable=["define"], help=PROJECT_HELP)
def build(context, recipe=RECIPE, jobs="", runtime="auto", locked=False, define=None):
    """Build this project, and the toolchain if it is missing."""
    build_dialect(context, recipe, str(ROOT), define, jobs=jobs, runtime=runtime, locked=locked)


@task(iterable=["define"], help=PROJECT_HELP | {{"check-target": "Another target than the usual."}})
def check(
    context, recipe=RECIPE, jobs="", runtime="auto", locked=False, define=None, check_target=""
):
    """Build this project, and run its check target."""
    flags = {{"jobs": jobs, "runtime": runtime, "locked": locked, "check_target": check_target}}
    build_dialect(context, recipe, str(ROOT), define, check=True, **flags)


@task(name="env", help={{"recipe": HELP["recipe"]}})
def exports(context, recipe=RECIPE):
    """Print the lines that put LLVM's tools and this project's in a shell: eval "$(invoke env)"."""
    env(context, recipe, path=str(ROOT) if (ROOT / "CMakeLists.txt").exists() else "")


namespace = Collection(llvm, build, check, exports)
namespace.add_collection(rocforge.tasks.namespace, "rocforge")
'''


def files(folder: Path, name: str = "") -> dict[Path, str]:
    """Without a `name`, the recipe is the project's default, or else is named after the folder."""
    if not name and (default := Default.around(folder)) and default.project.root == folder:
        name = Path(default.reference).stem
    name = name or re.sub(r"[^a-z0-9]+", "-", folder.name.lower()).strip("-") or "toolchain"
    if not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
        raise UsageError(f"{name!r} cannot name a recipe", "use letters, digits, - and _")
    patches = ", ".join(map(str, recipes.load_bundled().spec.patches))
    return {
        folder / "recipes" / f"{name}.yaml": _RECIPE.format(
            name=name, default=recipes.DEFAULT, patches=patches
        ),
        folder / "tasks.py": _TASKS.format(name=name),
        folder / DEFAULT_FILE: _DEFAULT.format(name=name),
    }


def write(path: Path, text: str) -> bool:
    """Returns False, and changes nothing, if something is in the way."""
    # Invoke would load only one of tasks.py and a package of that name.
    if os.path.lexists(path) or (path.with_suffix("") / "__init__.py").exists():
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}", "choose another folder with --path"
        ) from error
    return True
