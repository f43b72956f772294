"""The Invoke tasks. They parse, call the library and print.

Each imports what it needs when it runs, so that listing them and the quick ones stay quick.
"""

from invoke.collection import Collection

from rocforge.tasks import (
    building,
    checking,
    containers,
    inputs,
    launching,
    patching,
    pipeline,
    sharing,
    starting,
    upkeep,
)

namespace = Collection(
    inputs.recipes,
    inputs.fetch,
    inputs.patches,
    patching.patch,
    patching.bisect,
    building.build_llvm,
    building.build_dialect,
    building.prefix,
    building.env,
    starting.init,
    launching.smoke,
    launching.compile,
    launching.launch,
    checking.test,
    checking.check_llvm,
    containers.image,
    containers.shell,
    sharing.package,
    sharing.cache,
    pipeline.ci,
    upkeep.doctor,
    upkeep.lint,
    upkeep.clean,
    upkeep.bench,
)
