"""Toolchains that differ from the default one by a patch."""

import difflib
import json

from rocforge.core import process
from rocforge.inputs import recipes
from rocforge.toolchain.build import build
from rocforge.toolchain.plan import resolve


def with_patch(folder, *patches, **keys):
    recipe = folder / "recipe.yaml"
    stack = [*recipes.load().spec.patches, *map(str, patches)]
    recipe.write_text(json.dumps({"extends": "llvm-22", "patches": stack, **keys}))
    return recipes.load(str(recipe))


def with_edits(forge, folder, edits):
    """`edits` has a function for each file, from its text to the new one."""
    source = resolve(forge, recipes.load()).binaries.stack.apply(forge)
    diff = []
    for name, edit in edits.items():
        text = file.read_text() if (file := source.file(name)) else ""
        sides = text.splitlines(True), edit(text).splitlines(True)
        diff += difflib.unified_diff(*sides, f"a/{name}" if file else "/dev/null", f"b/{name}")
    (folder / "edits.patch").write_text("".join(diff))
    return with_patch(folder, folder / "edits.patch")


def replacing(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new, 1)

    return edit


def build_unlinked(forge, recipe):
    """Builds without leaving a link to a temporary recipe in the user's store."""
    toolchain = build(forge, recipe)
    forge.store.path("prefix", recipe.link_name).unlink()
    return toolchain


def output_of(toolchain, tool, *arguments, stdin=""):
    command = [toolchain.tool(tool), *arguments]
    return process.run(command, stdin=[stdin.encode()], check=False).output
