"""What --dry prints in place of running a task."""

import dataclasses
from typing import Literal

from rocforge.forge import Forge
from rocforge.tasks import console, forwarding
from rocforge.tasks.forwarding import Flags

Builds = Literal["", "toolchain", "dialect"]


def plan(forge: Forge, flags: Flags, builds: Builds, description: str) -> str:
    task = ["to do", description.partition(". ")[0].rstrip(".")]
    if not builds or flags.get("fast"):
        return console.table([task])
    from rocforge import dialect, preview

    forge = Forge(dataclasses.replace(forge.settings, dry=True), forge.reporter)
    if forwarding.wants_container(forge, flags):
        forge.reporter.note("What is stored is judged for the host; an image may need its own")
    project = dialect.project_at(flags.get("path", ""))
    defines = dialect.parse_defines(flags.get("define") or ())
    stages = preview.stages(
        forge, forwarding.recipe_of(flags), project if builds == "dialect" else None, defines
    )
    if forge.settings.cache:
        forge.reporter.note("ROCFORGE_CACHE is tried before each build")
    rows = [["stored" if stage.is_stored else "to do", stage.what] for stage in stages]
    return console.table([*rows, ["then", task[1]]])
