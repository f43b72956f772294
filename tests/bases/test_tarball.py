"""Any whole LLVM as a bare tarball, served on loopback to an empty store.

    TEST_PREFIX=FOLDER_OR_TARBALL TEST_RECIPE=FILE pytest -s tests/bases/test_tarball.py

The recipe has the source and the patches that the prefix was built from. A folder is stripped of
rocforge's files and packed. The CPU times that are printed are for the reader, and are not judged.
"""

import contextlib
import dataclasses
import os
import time
from pathlib import Path

import pytest

from rocforge.core import process
from rocforge.inputs import patches, recipes, sources
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind
from rocforge.toolchain.build import build

from ..conftest import Recorder
from . import prefixes

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(
        not {"TEST_PREFIX", "TEST_RECIPE"} <= os.environ.keys(),
        reason="needs an LLVM that takes hours to build: set TEST_PREFIX and TEST_RECIPE",
    ),
]


@contextlib.contextmanager
def timed(what):
    start, before = time.monotonic(), sum(os.times()[:4])
    yield
    print(f"{what}: {time.monotonic() - start:.1f} s, {sum(os.times()[:4]) - before:.1f} CPU-s")


def test_it_serves_at_once_and_is_then_overlaid(forge, serve, tmp_path):
    tarball = Path(os.environ["TEST_PREFIX"]).resolve()
    if tarball.is_dir():
        tarball = prefixes.pack(prefixes.strip(tarball, tmp_path / "llvm"), "-I", "gzip -1")
    (tmp_path / "unpacked").mkdir()
    with timed("unpacking it with tar"):
        process.run(["tar", "-xf", tarball], cwd=tmp_path / "unpacked")
    base, built_by = prefixes.served(serve, tarball), recipes.load(os.environ["TEST_RECIPE"])
    empty = Forge(dataclasses.replace(forge.settings, home=tmp_path / "home", cache=""), Recorder())

    with timed("ready with no patch"):
        plain = build(empty, prefixes.recipe_in(tmp_path, "plain", base=base))
    assert len(list(empty.store.folder(Kind.BASES).iterdir())) == 1  # no compiler was fetched
    assert prefixes.shown_patches(plain) == (False, False)

    with timed("getting the source"):
        source = sources.fetch(empty, built_by.spec.source)
        tree = sources.unpack(empty, source, ["llvm", "mlir"])
    listed = [patch.path for patch in patches.load(built_by)]
    listed += prefixes.patch_mlir_and_the_back_end(tmp_path, tree)
    recipe = prefixes.recipe_in(tmp_path, "work", extends=built_by.path, base=base, patches=listed)
    with timed("overlaid with two more patches"):
        patched = build(empty, recipe)
    assert prefixes.shown_patches(patched) == (True, True)
    print("recompiled:", *patched.manifest().overlay.recompiled)
