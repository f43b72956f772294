"""What a release has offered keeps working. The files beside this one grow, and never change."""

import importlib
import shutil
from pathlib import Path

import msgspec
import pytest
import yaml
import zstandard

from rocforge.bases.prefix import Toolchain
from rocforge.core import documents, process
from rocforge.devtools.pipeline.definition import Job, Pipeline
from rocforge.inputs import patches, recipes
from rocforge.inputs.recipes import lock
from rocforge.kernels.launch_file import LaunchSpec
from rocforge.store import entries
from rocforge.store.archive import SUFFIX
from rocforge.tasks import namespace
from rocforge.toolchain import links
from rocforge.toolchain.packaging import unpacked

HERE = Path(__file__).resolve().parent
FORMAT_1 = HERE / "format-1"
KEY = "ab" * 10


def test_every_task_keeps_its_flags():
    for task, *flags in map(str.split, (HERE / "tasks.txt").read_text().splitlines()):
        offered = {f"--{flag.name.replace('_', '-')}" for flag in namespace[task].get_arguments()}
        assert offered >= set(flags), task


def test_every_python_name_is_there():
    for name in (HERE / "names.txt").read_text().split():
        module, _, member = name.rpartition(".")
        assert hasattr(importlib.import_module(module), member), name


def test_a_recipe_and_its_lock():
    pin, work = (recipes.load(str(FORMAT_1 / f"recipes/{name}.yaml")) for name in ("pin", "work"))
    written, read = yaml.safe_load(pin.path.read_text()), msgspec.to_builtins(pin.spec)
    written["source"][2]["ref"], written["cmake"]["LLVM_ENABLE_ZLIB"] = "0123456", "ON"
    written["patches"] = [str(FORMAT_1 / "patches/fix")]
    assert {key: read[key] for key in written} == written
    assert (work.spec.base.recipe, work.spec.compiler) == (str(pin.path), "gcc-13")
    assert lock.load(pin).suites["bookworm"][0].version == "1:22.1.8-1~deb12u1"


def test_a_patch_folder():
    patch = patches.read(FORMAT_1 / "patches/fix")
    landed, unfit, usual = (variant.spec for variant in patch.variants)
    assert (landed.has, landed.upstream) == ({"mlir/a.txt": "new"}, "it has landed")
    assert (unfit.lacks, unfit.not_applicable) == ({"mlir/a.txt": "old"}, "the line is missing")
    assert (usual.probes, patch.tests) == (["fix.mlir"], ("Dialect/GPU",))
    assert patch.variants[2].diff.endswith(b"-old\n+new\n")


def test_a_launch_file():
    spec = documents.load(FORMAT_1 / "launch.yaml", LaunchSpec)
    assert (spec.grid, spec.block, spec.dynamic_lds) == ([2, 3, 4], [32], 128)
    assert (spec.kernel, spec.expect_fault) == ("scale", "address-carry")
    buffer, *values = spec.args
    assert (buffer.expect, buffer.rtol, buffer.atol, buffer.straddle_4gib) == (
        "out.npy",
        0.5,
        0.25,
        8,
    )
    assert " ".join(value.value().hex() for value in values) == (
        "0a0b ffffffff 02000000 fdffffffffffffff 0400000000000000 0000803f 0000000000000040"
    )


def test_a_pipeline():
    job = Job("push", "rocforge cache.push", "cache", False, {"A": "b"})
    assert documents.load(FORMAT_1 / "pipeline.yaml", Pipeline).steps == [job]


def assert_whole(prefix):
    assert Toolchain(prefix).manifest().key == KEY
    assert process.run([prefix / "bin/alias"]).exit_code == 0


def test_a_store(new_forge):
    forge = new_forge()
    shutil.copytree(FORMAT_1 / "home", forge.settings.home, symlinks=True)
    assert entries.verify(forge.store) == {}
    assert_whole(forge.store.path(*links.to_toolchain(recipes.load())))


def test_a_cache_entry(new_forge):
    store = new_forge(cache=str(FORMAT_1 / "cache")).store
    assert_whole(store.ensure("toolchains", KEY, lambda _: pytest.fail("it was not pulled")))


def test_a_package(new_forge, write, tmp_path):
    """A cache entry is a package under another name."""
    archive = FORMAT_1 / f"cache/v1/toolchains/{KEY}{SUFFIX}"
    with zstandard.open(archive) as stream:
        process.run(["tar", "-xf-"], cwd=tmp_path, stdin=[stream.read()])
    its_recipe = recipes.load(str(write("r.yaml", "extends: llvm-22\npatches: []")))
    assert_whole(unpacked.adopt(new_forge(), tmp_path, its_recipe))
