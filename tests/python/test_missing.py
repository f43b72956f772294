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
    assert layer
    assert bindings.PythonLayer.resolve(recipes.load()) is None


def test_a_recipe_that_would_build_them_twice_is_refused(write):
    recipe = write(
        "r.yaml", f"extends: {loader.RECIPE}\ncmake: {{MLIR_ENABLE_BINDINGS_PYTHON: ON}}"
    )
    with pytest.raises(UsageError, match="twice"):
        bindings.PythonLayer.resolve(recipes.load(str(recipe)))


@pytest.fixture
def tree(write, tmp_path):
    """The three files of an LLVM tree that bear on its nanobind."""

    def tree(major, requirement, detection="find_package(nanobind 2.9 CONFIG REQUIRED)"):
        numbers = {"MAJOR": major, "MINOR": 0, "PATCH": 0}
        version = "".join(f"  set(LLVM_VERSION_{part} {n})\n" for part, n in numbers.items())
        write("tree/cmake/Modules/LLVMVersion.cmake", version)
        write("tree/mlir/python/requirements.txt", f"# BUILD\r\nnanobind{requirement} # why\r\n")
        write("tree/mlir/cmake/modules/MLIRDetectPythonEnv.cmake", detection)
        return (tmp_path / "tree").joinpath

    return tree


@pytest.mark.parametrize(
    ("major", "requirement", "version"),
    [
        (22, ">=2.9, <3.0", "2.9.2"),
        (23, ">=2.9, <3.0", "2.12.0"),
        (24, ">=2.9, <3.0", "2.12.0"),
        (22, ">=2.10", "2.12.0"),
        (24, ">=2.9, <2.11", "2.9.2"),
        (25, ">=3.1, <4", "3.1"),
        (24, "==2.10.2", "2.10.2"),
    ],
)
def test_the_tree_says_which_nanobind(tree, major, requirement, version):
    assert nanobind.asked_by(tree(major, requirement)).version == version


def test_what_cmake_asks_for_counts_too(tree):
    assert (
        nanobind.asked_by(tree(24, ">=2.9", "find_package(nanobind 2.14 CONFIG)")).version == "2.14"
    )
    with pytest.raises(UsageError, match="need pybind11"):
        nanobind.asked_by(tree(19, "", "find_package(pybind11 2.9 CONFIG REQUIRED)"))


@pytest.mark.integration
def test_a_version_that_is_not_pinned_is_fetched_once(new_forge, tree):
    pin = nanobind.asked_by(tree(24, "==2.10.2"))
    unpacked = nanobind.unpack(new_forge(), pin)
    assert '"2.10.2"' in (unpacked / "nanobind/__init__.py").read_text()
    assert nanobind.unpack(new_forge(offline=True), pin) == unpacked


def test_the_key_covers_pythons_abi_and_nanobind(layer, monkeypatch):
    ours = layer.inputs()
    with monkeypatch.context() as changed:
        changed.setitem(nanobind.PINS, "22", nanobind.Pin("2.9.1", "other"))
        assert layer.inputs() != ours
    monkeypatch.setitem(sysconfig.get_config_vars(), "SOABI", "cpython-399-x86_64-linux-gnu")
    assert layer.inputs() != ours


def test_missing_headers_name_the_package(layer, new_forge, monkeypatch, tmp_path):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    with pytest.raises(UsageError, match=r"Python\.h") as raised:
        layer.prepare(new_forge(), tmp_path.joinpath)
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
