"""All tasks, as one collection."""

from invoke.collection import Collection

from rocforge.tasks import building, checking, developing, inputs, running, sharing

namespace = Collection(
    inputs.recipes,
    inputs.fetch,
    inputs.patches,
    Collection("patch", inputs.edit, inputs.save),
    inputs.init,
    building.build_llvm,
    building.build_dialect,
    building.prefix,
    building.env,
    building.image,
    building.shell,
    running.smoke,
    running.compile,
    running.launch,
    running.emulate,
    checking.test,
    checking.check_llvm,
    checking.bisect,
    checking.doctor,
    sharing.package,
    sharing.clean,
    Collection(
        "cache",
        sharing.push,
        sharing.pull,
        sharing.key,
        sharing.keygen,
        sharing.why,
        sharing.gc,
        list=sharing.list_entries,
    ),
    developing.ci,
    developing.lint,
    developing.bench,
)
