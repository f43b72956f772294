"""What recipes and settings ask of a source build."""

import pytest

from rocforge.bases import own_build
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.recipes import options
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.source import compiler, launcher
from rocforge.toolchain.source.builder import SourceBuild


@pytest.fixture
def recipe(write):
    def load(text, name="r"):
        return recipes.load(str(write(f"{name}.yaml", f"extends: llvm-22\n{text}")))

    return load


def test_a_recipe_chooses_the_options(recipe):
    text = "libraries: static\nbuild_type: Debug\ntargets: [AMDGPU]\ncmake: {LLVM_ENABLE_RTTI: OFF}"
    expected = {
        "CMAKE_BUILD_TYPE": "Debug",
        "LLVM_ENABLE_RTTI": "OFF",
        "LLVM_LINK_LLVM_DYLIB": "OFF",
        "LLVM_TARGETS_TO_BUILD": "AMDGPU",
        "MLIR_ENABLE_ROCM_RUNNER": "OFF",
    }
    assert options.of(recipe(text).spec).items() >= expected.items()
    assert options.of(recipes.load("llvm-22-asserts").spec)["LLVM_ENABLE_ASSERTIONS"] == "ON"


@pytest.mark.parametrize(
    "option",
    [
        "LLVM_LIBDIR_SUFFIX: 64",
        "CMAKE_INSTALL_BINDIR: tools",
        "CMAKE_INSTALL_DATADIR: /usr/share",
        "CMAKE_INSTALL_PREFIX: /",
        "LLVM_TOOLS_INSTALL_DIR: libexec",
        "MLIR_INSTALL_PACKAGE_DIR: cmake",
        "LLVM_INSTALL_TOOLCHAIN_ONLY: ON",
    ],
)
def test_an_option_that_moves_the_layout_is_refused_first(recipe, new_forge, option):
    with pytest.raises(UsageError, match=f"{option.partition(':')[0]}=.* layout"):
        resolve(new_forge(offline=True), recipe(f"base: null\ncmake: {{{option}}}"))


def test_options_that_keep_the_layout_pass():
    kept = {
        "CMAKE_INSTALL_PREFIX": "/opt/llvm",
        "CMAKE_INSTALL_LIBDIR": "lib/",
        "LLVM_LIBDIR_SUFFIX": "",
    }
    assert options.require_usual_layout(kept, "here", options.LLVM_LAYOUT) is None


def test_a_file_that_an_option_names_is_in_the_key(recipe, write):
    def settings(text):
        file = write("cross.cmake", text)
        spec = recipe(f"base: null\ncmake: {{CMAKE_TOOLCHAIN_FILE: '{file}'}}").spec
        return SourceBuild(spec, compiler.ChosenCompiler("any")).settings

    assert settings("a") == settings("a") != settings("b")


def test_the_flag_and_the_recipe_without_a_base_are_one_build():
    assert recipes.load().from_source().spec == recipes.load("llvm-22-source").spec


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        ("gcc", ("gcc", "g++")),
        ("g++-13", ("gcc-13", "g++-13")),
        ("/opt/clang/bin/clang++", ("/opt/clang/bin/clang", "/opt/clang/bin/clang++")),
        ("/opt/clang/bin/x86_64-gcc", ("/opt/clang/bin/x86_64-gcc", "/opt/clang/bin/x86_64-g++")),
    ],
)
def test_either_driver_names_the_compiler(name, pair):
    assert compiler.both_drivers(name) == pair


def test_a_missing_compiler_is_named(recipe, new_forge):
    with pytest.raises(UsageError, match=r"gcc-999 and g\+\+-999"):
        compiler.ChosenCompiler.resolve(new_forge(), recipe("compiler: gcc-999"))


def test_workers_add_their_slots():
    assert launcher.slots("--randomize a b:3633/8,lzo") == 12


def test_workers_need_distcc(new_forge, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match="ROCFORGE_WORKERS is set, but distcc is not installed"):
        launcher.prepare(new_forge(workers="a", ccache=False), tmp_path)


def test_an_overlay_needs_the_options_of_its_own_base(recipe):
    base = recipe("base: null", "pin")
    overlay = recipe("base: {recipe: pin}\nassertions: true")
    assert overlay.spec.base.recipe == str(base.path)
    with pytest.raises(UsageError, match="LLVM_ENABLE_ASSERTIONS is ON here, but OFF in pin"):
        own_build.require_fit(overlay, base)


def test_a_build_with_lto_is_no_base(recipe):
    both = recipe("base: null\ncmake: {LLVM_ENABLE_LTO: Thin}")
    with pytest.raises(UsageError, match="bitcode for LTO"):
        own_build.require_fit(both, both)


def test_an_overlay_may_drop_clang_and_on_a_static_base_it_must(recipe):
    def static(projects):
        return recipe(f"base: null\nlibraries: static\nprojects: [{projects}]")

    base = static("mlir, clang, lld, compiler-rt")
    own_build.require_fit(static("mlir, lld"), base)
    with pytest.raises(UsageError, match="wants clang, which would lack the patches"):
        own_build.require_fit(base, base)
    with pytest.raises(UsageError, match="LLVM_ENABLE_PROJECTS is mlir here, but mlir;lld in"):
        own_build.require_fit(static("mlir"), base)
