"""Brings a prefix's headers, links and CMake packages up to date with the patched source."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from rocforge.store import trees
from rocforge.toolchain.overlay.projects import PROJECTS, LlvmProject, installed_as
from rocforge.toolchain.overlay.tree import Tree

_SETTING = re.compile(r"^set\((\w+) .*\)$", re.MULTILINE)


def install(old: Tree, new: Tree, prefix: Path, adapt_exports: Callable[[str], str]) -> None:
    for name, target in new.graph.symlinks.items():
        link = prefix / name
        if not link.exists():  # it is new, or its library is gone
            trees.vacate(link)
            if (link.parent / target).exists():
                link.symlink_to(target)
    _install_headers(new, prefix)
    for project in PROJECTS:
        if (prefix / project.package_folder).exists():
            _install_package(old, new, project, prefix, adapt_exports)
    for outdated in prefix.glob("lib/objects-*"):  # loose copies of the archives' members
        shutil.rmtree(outdated)


def _install_headers(tree: Tree, prefix: Path) -> None:
    for name, file in sorted(tree.changed.items(), key=lambda change: bool(change[1])):
        header = installed_as(name)
        if header and prefix.joinpath(*header.split("/")[:2]).exists():
            installed = trees.vacate(prefix / header)
            if file:
                shutil.copyfile(file, installed)


def _install_package(
    old: Tree, new: Tree, project: LlvmProject, prefix: Path, adapt: Callable[[str], str]
) -> None:
    """A patch may have added a library, or changed what one links to."""
    before, after = (tree.configuration.package_files(project) for tree in (old, new))
    if before == after and not project.is_completed:
        return
    folder, config = prefix / project.package_folder, f"{project.package}Config.cmake"
    settings_before = {found[0] for found in _SETTING.finditer(before.pop(config))}
    settings = {
        m[1]: m[0] for m in _SETTING.finditer(after.pop(config)) if m[0] not in settings_before
    }
    text = _SETTING.sub(
        lambda found: settings.get(found[1], found[0]), (folder / config).read_text()
    )
    trees.vacate(folder / config).write_text(text)
    for outdated in folder.glob(f"{min(after, key=len).removesuffix('.cmake')}*.cmake"):
        outdated.unlink()
    is_whole = project.is_completed and not new.work.origin.is_inferred
    for name, text in after.items():
        (folder / name).write_text(text if is_whole else adapt(text))
