"""A bundled patch is edited in the real source, built, saved and built again."""

import shutil

import pytest

from rocforge.core import process
from rocforge.inputs import recipes
from rocforge.inputs.patches.editing import opening, saving
from rocforge.toolchain.build import build

pytestmark = pytest.mark.long

GRID = "gpu.module @m { func.func @f() -> index { %0 = gpu.grid_dim z  return %0 : index } }"
LOWERING = "mlir/lib/Conversion/GPUToROCDL/LowerGpuOpsToROCDLOps.cpp"


def lowered(forge, recipe):
    loaded = recipes.load(str(recipe))
    toolchain = build(forge, loaded)
    assert toolchain.manifest().overlay
    if recipe != "llvm-22":
        forge.store.path("prefix", loaded.link_name).unlink()
    command = [toolchain.tool("mlir-opt"), "--convert-gpu-to-rocdl"]
    return process.run(command, stdin=[GRID.encode()]).stdout


def test_an_edit_is_built_as_it_stands_and_again_once_saved(forge, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tree = opening.open_tree(forge, recipes.load(), "block-grid-dims", tmp_path / "tree")
    text = (tree.root / LOWERING).read_text()
    place = "  if (isBlock && !upper)\n"
    added = "  if (dim == gpu::Dimension::z && !upper)\n    upper = 4241;\n"
    (tree.root / LOWERING).write_text(text.replace(place, added + place))
    assert "<i64, 1, 4242>" in lowered(forge, tree.root / "edit.yaml")
    assert "<i64, 1, 4242>" not in lowered(forge, "llvm-22")

    assert saving.save(forge, tree).written == [tmp_path / "patches/block-grid-dims/llvm-22.patch"]
    shutil.rmtree(tree.root)
    (tmp_path / "mine.yaml").write_text("extends: llvm-22\n")
    assert "<i64, 1, 4242>" in lowered(forge, tmp_path / "mine.yaml")
