"""The variables that make a toolchain work in a shell."""

import os
import shlex
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core import hip
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain import current, links
from rocforge.toolchain.layers import bindings, rocm, rocm_view
from rocforge.toolchain.projects.build_folder import BuildFolder


def variables(forge: Forge, recipe: Recipe, project: Path | None = None) -> dict[str, str]:
    """For the recipe as it is now. Says how to build its toolchain, if that is missing."""
    built = current.require_toolchain(forge, recipe)
    toolchain = Toolchain(current.through_link(forge, links.to_toolchain(recipe), built.prefix))
    prefixes = [toolchain.prefix, *_dialect(forge, recipe, built)]
    programs, packages = _project(forge, recipe, built, project) if project else ([], [])
    programs += [p / "bin" for p in prefixes]
    packages += [p / bindings.PACKAGES for p in prefixes]
    exports = {
        "PATH": _search_path(forge, programs, os.getenv("PATH", os.defpath)),
        # Named even without bindings, so that those of another recipe are taken off.
        "PYTHONPATH": _search_path(forge, packages, os.getenv("PYTHONPATH", "")),
        "HIP_PLATFORM": rocm.platform(forge.settings, recipe),
        "MLIR_DIR": str(toolchain.prefix / "lib/cmake/mlir"),
        "LLVM_DIR": str(toolchain.prefix / "lib/cmake/llvm"),
        "ROCFORGE_TOOLKIT": str(toolchain.toolkit),
    }
    users, rocm_path = hip.users_rocm_path(forge.settings), rocm_view.rocm_path(forge, toolchain)
    is_left = rocm_path == users == forge.settings.rocm_path
    if not is_left:
        exports["ROCM_PATH"] = str(rocm_path)
    if users and rocm_path != users:
        forge.reporter.note(
            f"This LLVM cannot compile kernels with {users}. ROCM_PATH is now a view of that "
            "folder, with the toolchain's linker and device libraries."
        )
    return exports


def _dialect(forge: Forge, recipe: Recipe, toolchain: Toolchain) -> list[Path]:
    """The prefix of the TDM dialect, unless all that is built of it is out of date."""
    link = links.to_project(recipe)
    if built := current.tdm(forge, recipe, toolchain):
        return [current.through_link(forge, link, built)]
    if not forge.store.path(*link).exists():
        return [forge.store.path(*link)]  # so that it works once it is built
    forge.reporter.note(
        "The TDM dialect is out of date, and is left out. "
        f"Run `{recipe.command('build-dialect')}`, and then `env` again."
    )
    return []


def _project(
    forge: Forge, recipe: Recipe, toolchain: Toolchain, source: Path
) -> tuple[list[Path], list[Path]]:
    """The folders of its programs and packages. The build folder has what is not installed."""
    if not (built := current.project(forge, recipe, toolchain, source)):
        command = f"{recipe.command('build-dialect')} --path {shlex.quote(str(source))}"
        forge.reporter.note(
            f"{source.name}, as it is now, is not built, and is left out. "
            f"Run `{command}`, and then `env` again."
        )
        return [], []
    prefix = current.through_link(forge, links.to_project(recipe, source), built)
    has_programs, roots = (prefix / "bin").exists(), [prefix]
    may_lack_a_package = (prefix / "python_packages").exists() and not _has_package(prefix)
    if may_lack_a_package or not has_programs:
        work = BuildFolder(forge, toolchain, source, current.last_defines(forge, recipe, source))
        if (_has_package(work.folder) or not has_programs) and work.kept.is_current():
            roots.append(work.folder)
    programs = [root / "bin" for root in ([prefix] if has_programs else roots)]
    if whole := [root / "python_packages" for root in roots if _has_package(root)]:
        return programs, whole
    return programs, [folder for root in roots for folder in sorted(root.glob("python_packages/*"))]


def _has_package(root: Path) -> bool:
    """MLIR's layout is python_packages/NAME/PACKAGE, but some projects leave out the NAME."""
    return any(root.glob("python_packages/*/__init__.py"))


def _search_path(forge: Forge, ours: list[Path], inherited: str) -> str:
    """`ours` takes the place of what an earlier `env` put there."""
    entries = inherited.split(os.pathsep) if inherited else []
    others = [entry for entry in entries if not Path(entry).is_relative_to(forge.store.root)]
    return os.pathsep.join([*map(str, ours), *(each for each in others if Path(each) not in ours)])
