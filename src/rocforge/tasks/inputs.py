"""Tasks about what goes into a toolchain."""

import json as json_module

from invoke.context import Context

from rocforge.errors import BuildError, UsageError
from rocforge.tasks.console import table
from rocforge.tasks.support import make_forge, task

DEFAULT_RECIPE = "llvm-22"


@task(read_only=True, show="Print this recipe, with all that it inherits.")
def recipes(context: Context, show: str = "", json: bool = False) -> None:
    """List the recipes, or show one."""
    import msgspec
    import yaml

    from rocforge.recipes import available, load

    if show:
        data = msgspec.to_builtins(load(show).spec)
        del data["extends"]
        print(
            json_module.dumps(data, indent=2)
            if json
            else yaml.safe_dump(data, sort_keys=False).strip()
        )
        return
    rows = []
    for name, path in sorted(available().items()):
        try:
            spec = load(str(path)).spec
        except UsageError as error:
            make_forge(context).reporter.warn(str(error))
            continue
        mode = "overlay" if spec.base else "source"
        rows.append({"name": name, "llvm": spec.llvm, "mode": mode, "path": str(path)})
    print(json_module.dumps(rows, indent=2) if json else table([list(r.values()) for r in rows]))


@task(update_lock="First rewrite the recipe's lock file from what the mirror has today.")
def fetch(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    locked: bool = False,
    update_lock: bool = False,
    runtime: str = "auto",
) -> None:
    """Download a recipe's source and base (about 430 MB), so that it builds offline."""
    from rocforge import sources
    from rocforge.recipes import load
    from rocforge.toolchain import bindings, methods
    from rocforge.toolchain.base import locking, packages

    forge, loaded = make_forge(context, locked=locked), load(recipe)
    if update_lock:
        locking.update(forge, loaded)
        print(f"lock: {loaded.lock_path}")
    source = sources.fetch(forge, loaded.spec.source)
    print(f"source: {source.spec} ({source.identity})")
    files = packages.choosing_anew(
        forge, lambda: packages.files(forge, methods.choose(forge, loaded).packages)
    )
    print(f"base: {len(files)} packages")
    if python := bindings.Layer.find(loaded):
        bindings.nanobind.fetch(forge, python.pin)
        print(f"python: {python.pin}")


@task(check="Exit 1 if a patch conflicts. Without this, any report is a success.")
def patches(
    context: Context, recipe: str = DEFAULT_RECIPE, json: bool = False, check: bool = False
) -> None:
    """Say for each of a recipe's patches whether it applies. Needs only the source."""
    import msgspec

    from rocforge import patches, recipes, sources
    from rocforge.patches import stack

    forge, loaded = make_forge(context), recipes.load(recipe)
    listed = patches.load(loaded)
    states = stack.apply(forge, sources.fetch(forge, loaded.spec.source), listed).states
    rows = [
        msgspec.to_builtins(state) | {"purpose": patch.purpose}
        for patch, state in zip(listed, states, strict=True)
    ]
    lines = [[row["name"], row["status"], row["detail"] or row["purpose"]] for row in rows]
    print(json_module.dumps(rows, indent=2) if json else table(lines))
    if check and (names := [state.name for state in states if state.status == "conflicts"]):
        raise BuildError(f"conflicts in {', '.join(names)}", "see `rocforge patch.edit`")
