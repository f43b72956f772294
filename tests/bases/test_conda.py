"""conda-forge's MLIR 21 as a base: GCC's objects, and a newer libstdc++ than Debian 12's."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes, sources
from rocforge.inputs.sources import conda
from rocforge.store import binaries, trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain.build import build
from rocforge.toolchain.projects import dialect
from rocforge.toolchain.projects.build_folder import BuildFolder

from . import prefixes
from .prefixes import recipe_in

HERE = Path(__file__).parent
PACKAGES = msgspec.json.decode((HERE / "conda-mlir-21.json").read_bytes(), type=list[conda.Package])
SOURCE = {
    "apt": "llvm-toolchain-21",
    "sha256": "d983d6b6ffce1d413a1910a9fd00f794bb99a5ae4c4e7d23d18a99254640f4eb",
}


@pytest.fixture(scope="module")
def environment(forge):
    """As conda would install it, with one package that has nothing to do with LLVM."""

    def install(root):
        (root / "conda-meta").mkdir()
        for package, file in zip(PACKAGES, conda.fetch(forge, PACKAGES), strict=True):
            with conda.unpacked(forge, package, file) as files:
                record = json.loads((files / "info/index.json").read_text())
                shutil.rmtree(files / "info")
                record["files"] = list(trees.walk(files))
                for name in record["files"]:
                    (files / name).rename(trees.vacate(root / name))
            (root / f"conda-meta/{package.name}.json").write_text(json.dumps(record))
        (root / "conda-meta/other.json").write_text('{"name": "other", "files": ["bin/other"]}')
        (root / "bin/other").touch()

    return forge.store.ensure(Kind.ENGINES, key_of([each.sha256 for each in PACKAGES]), install)


@pytest.fixture
def on_conda(forge, environment, tmp_path):
    def on_conda(**keys):
        keys |= {"base": {"path": environment}, "rocm": {"chip": "gfx942"}}
        recipe = recipe_in(tmp_path, "conda", **keys)
        toolchain = build(forge, recipe)
        forge.store.path("prefix", recipe.link_name).unlink()
        return toolchain

    return on_conda


def test_it_says_what_it_is(on_conda):
    toolchain = on_conda()
    manifest = toolchain.manifest()
    facts = manifest.prefix
    assert (manifest.llvm, facts.linkage, facts.assertions, facts.rtti) == (
        ("21.1.8", "shared", False, True)
    )
    assert facts.built_by.startswith("GCC") and "AMDGPU" in facts.targets
    assert facts.commit == ""  # it names one, but of conda-forge's own repository
    assert toolchain.tool("FileCheck").exists() and not toolchain.tool("other").exists()
    # What a package of it would ask of a host: not the libstdc++ that it brings along.
    assert binaries.unmet(binaries.needs(toolchain.prefix, ["lib/libLLVM.so.21.1"])) == ""


def test_a_project_builds_on_it_and_passes_its_tests(forge, on_conda):
    toolchain = on_conda()
    installed = dialect.build(forge, toolchain, HERE / "client")
    assert "Passed: 2" in BuildFolder(forge, toolchain, HERE / "client", {}).check()
    assert "21.1.8" in process.run([installed / "bin/client-opt", "--version"]).stdout


def test_the_source_of_another_release_is_refused(on_conda):
    source = msgspec.to_builtins(recipes.load().spec.source[0])
    with pytest.raises(
        UsageError, match=r"built from: it is LLVM 22\.1\.8, and the base is LLVM 21"
    ):
        on_conda(source=[{name: source[name] for name in SOURCE}])


@pytest.mark.long
def test_it_is_overlaid_with_its_own_source(forge, environment, on_conda, tmp_path):
    recipe = recipe_in(tmp_path, "source", source=[SOURCE])
    tree = sources.unpack(forge, sources.fetch(forge, recipe.spec.source), ["lld", "llvm", "mlir"])
    lld = {"lld/Common/Version.cpp": ('"LLD "', '"patched LLD "')}
    patches = prefixes.patch_mlir_and_the_back_end(tmp_path, tree)
    patches.append(prefixes.patch(tmp_path / "lld.patch", tree, lld))
    patched = on_conda(source=[SOURCE], patches=patches)
    assert prefixes.shown_patches(patched) == (True, True)
    assert "patched LLD" in prefixes.output_of(patched, "ld.lld", "--version")  # a copy of lld
    assert prefixes.shown_patches(on_conda()) == (False, False)
    assert "Passed: 2" in BuildFolder(forge, patched, HERE / "client", {}).check()
