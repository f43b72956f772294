"""The patches that an overlay cannot honour, and so refuses before anything is fetched."""

import re
from collections.abc import Sequence

from rocforge.bases.base import cannot_overlay
from rocforge.inputs.patches.patch import Patch
from rocforge.inputs.patches.stack import touched_files
from rocforge.toolchain.overlay.projects import PROJECTS


def check(patches: Sequence[Patch], base_patches: Sequence[Patch] = ()) -> None:
    """Refuses patches that are out of reach. The base may have any, if the overlay has it too."""
    shared = {patch.sha256 for patch in patches} & {patch.sha256 for patch in base_patches}
    for patch in (*patches, *base_patches):
        if patch.sha256 not in shared:
            for name in touched_files(patch):
                if problem := _problem(name):
                    raise cannot_overlay(f"the patch {patch.name} changes {problem}")


def check_on_prefix(patches: Sequence[Patch]) -> None:
    """The options that filled in a prefix's config headers are unknown, so those must stay."""
    check(patches)
    for patch in patches:
        for name in touched_files(patch):
            if re.fullmatch(r"\w+/include/\w+/Config/.*\.(cmake|in)", name):
                raise cannot_overlay(f"the patch {patch.name} changes a config header ({name})")


def _problem(name: str) -> str:
    for project in PROJECTS:
        for folder, what in project.fixed_folders.items():
            if name.startswith(folder):
                return f"{what} ({name})"
    if name.partition("/")[0] not in (project.name for project in PROJECTS):
        return f"{name}, which is outside {', '.join(f'{p.name}/' for p in PROJECTS)}"
    return ""
