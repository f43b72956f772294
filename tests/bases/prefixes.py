"""Bare prefixes, and recipes on them."""

import difflib
import functools
import json
from http.server import SimpleHTTPRequestHandler
from urllib.parse import quote

from rocforge.core import process
from rocforge.inputs import recipes
from rocforge.store import trees
from rocforge.store.keys import file_digest

# What rocforge adds to a prefix that it builds.
_OURS = ("manifest.json", "toolkit/", "compiler/", "gcc", "share/", "utils/", "lib/objects-c-api/")
_OUR_PROGRAMS = ("bin/lit", "bin/llvm-lit")


def recipe_in(folder, name, **keys):
    (folder / f"{name}.yaml").write_text(json.dumps(keys, default=str))
    return recipes.load(str(folder / f"{name}.yaml"))


def strip(prefix, bare, keep=lambda name: True):
    """Links a prefix's files into `bare`, without rocforge's own."""
    for name in trees.walk(prefix):
        if keep(name) and not name.startswith(_OURS) and name not in _OUR_PROGRAMS:
            trees.share(prefix / name, trees.vacate(bare / name))
    return bare


def pack(folder, *options):
    """As projects publish them: with one top folder."""
    tarball = folder.with_suffix(".tar")
    process.run(["tar", *options, "-cf", tarball, "-C", folder.parent, folder.name])
    return tarball


def served(serve, tarball):
    """The `base` of a recipe that takes this file from loopback."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tarball.parent)
    return {"url": f"{serve(handler)}/{quote(tarball.name)}", "sha256": file_digest(tarball)}


def patch(file, tree, edits):
    """`edits` has the old text and the new for each file."""
    diff = []
    for name, (old, new) in edits.items():
        text = (tree / name).read_text()
        assert old in text
        sides = text.splitlines(True), text.replace(old, new, 1).splitlines(True)
        diff += difflib.unified_diff(*sides, f"a/{name}", f"b/{name}")
    file.write_text("".join(diff))
    return file


def edited_copy(tree, copy, name, old, new):
    trees.clone(tree, copy)
    text = (tree / name).read_text()
    assert old in text
    trees.vacate(copy / name).write_text(text.replace(old, new))
    return copy


def output_of(toolchain, tool, *arguments, stdin=""):
    command = [toolchain.tool(tool), *arguments]
    return process.run(command, stdin=[stdin.encode()], check=False).output


def patch_mlir_and_the_back_end(folder, tree):
    """Two patches that fit LLVM 21 to 23."""
    edits = {
        "mlir": ("mlir/lib/IR/Verifier.cpp", "block with no terminator"),
        "back-end": ("llvm/lib/Target/AMDGPU/SIInsertWaitcnts.cpp", "SI insert wait instructions"),
    }
    return [
        patch(folder / f"{name}.patch", tree, {file: (f'"{text}', f'"patched: {text}')})
        for name, (file, text) in edits.items()
    ]


def shown_patches(toolchain):
    """Whether each of those two shows in the tools."""
    unfinished = "func.func @f() { %0 = arith.constant 0 : i32 }"
    verified = output_of(toolchain, "mlir-opt", stdin=unfinished)
    passes = output_of(toolchain, "llc", "-mtriple=amdgcn-amd-amdhsa", "-debug-pass=Structure")
    assert "block with no terminator" in verified and "SI insert wait instructions" in passes
    return "patched: block" in verified, "patched: SI insert" in passes
