"""What is said when the bindings, or what they need, are missing. Nothing is built here."""

import json
import sys
import sysconfig
import zipfile

import pytest

from rocforge import tdm
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.inputs import recipes
from rocforge.store import trees
from rocforge.store.store import Store
from rocforge.tdm import bindings as loader
from rocforge.toolchain.layers import bindings, nanobind

PIN = nanobind.PINS["22"]


@pytest.fixture
def layer():
    return bindings.PythonLayer.resolve(recipes.load(loader.RECIPE))


def test_only_a_recipe_that_asks_has_the_layer(layer):
    assert layer.pin == PIN
    assert bindings.PythonLayer.resolve(recipes.load()) is None


@pytest.mark.parametrize(
    ("line", "message"),
    [("llvm: 19.1.7", "for LLVM 19"), ("cmake: {MLIR_ENABLE_BINDINGS_PYTHON: ON}", "twice")],
)
def test_a_recipe_that_cannot_have_it_is_refused(write, line, message):
    recipe = write("r.yaml", f"extends: {loader.RECIPE}\n{line}\n")
    with pytest.raises(UsageError, match=message):
        bindings.PythonLayer.resolve(recipes.load(str(recipe)))


def test_the_key_covers_pythons_abi_and_nanobind(layer, monkeypatch):
    ours = layer.inputs()
    assert bindings.PythonLayer(nanobind.PINS["23"]).inputs() != ours
    monkeypatch.setitem(sysconfig.get_config_vars(), "SOABI", "cpython-399-x86_64-linux-gnu")
    assert layer.inputs() != ours


def test_missing_headers_name_the_package(layer, new_forge, monkeypatch, tmp_path):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    with pytest.raises(UsageError, match=r"Python\.h") as raised:
        layer.prepare(new_forge())
    assert f"python3.{sys.version_info.minor}-dev" in raised.value.hint


def test_offline_nanobind_is_not_downloaded(new_forge):
    forge = new_forge(offline=True)
    with pytest.raises(UnavailableError, match=f"{PIN} is not in the store"):
        nanobind.fetch(forge, PIN)
    assert forge.reporter.steps == []


@pytest.mark.integration
def test_pips_own_settings_apply_and_another_file_is_refused(new_forge, tmp_path, monkeypatch):
    name = f"nanobind-{PIN.version}"
    with zipfile.ZipFile(tmp_path / f"{name}-py3-none-any.whl", "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: nanobind\nVersion: {PIN.version}\n"
        wheel.writestr(f"{name}.dist-info/METADATA", metadata)
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(UnavailableError, match=f"not {PIN.sha256}"):
        nanobind.fetch(new_forge(), PIN)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """An empty store, in which `rocforge.tdm` looks afresh."""
    monkeypatch.setenv("ROCFORGE_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "path", [p for p in sys.path if bindings.PACKAGES not in p])
    monkeypatch.setattr(loader, "toolchain", loader.toolchain.__wrapped__)
    return Store(tmp_path)


def test_without_bindings_the_message_says_what_to_run(store):
    with pytest.raises(UsageError, match="run `rocforge build-dialect --recipe llvm-22-python`"):
        tdm.wait()


def test_a_project_gets_the_bindings_of_its_own_recipe(store, write, monkeypatch):
    write("recipes/rocforge.default", "mine")
    monkeypatch.chdir(write("recipes/mine.yaml", "extends: llvm-22\npatches: []").parent)
    with pytest.raises(UsageError, match=r"add `python: true` to .*mine\.yaml, and run"):
        tdm.wait()


@pytest.mark.parametrize(
    ("built_with", "message"), [("old", "another toolchain"), ("new", "built for cpython-27")]
)
def test_bindings_that_do_not_match_are_not_loaded(store, built_with, message):
    core, own = store.folder("toolchains", "new"), store.folder("dialects", "any")
    python = {"abi": "cpython-27", "nanobind": PIN.version, "nanobind_sha256": PIN.sha256}
    (core / "manifest.json").write_text(json.dumps({"schema": 1, "python": python}))
    record = store.folder("dialects", "any", "share", "rocforge") / "built-with.json"
    record.write_text(json.dumps({"toolchain": built_with}))
    for prefix, module in {core: "mlir/ir.py", own: "mlir/dialects/tdm.py"}.items():
        trees.vacate(prefix / bindings.PACKAGES / module).touch()
        sys.path.append(str(prefix / bindings.PACKAGES))
    with pytest.raises(UsageError, match=message):
        tdm.wait()
