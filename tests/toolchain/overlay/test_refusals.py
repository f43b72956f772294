"""What an overlay cannot honour is refused before anything is fetched or built."""

import pytest

from rocforge.bases.debian import facts
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.toolchain.build import build

BASE = "base: {apt: llvm-toolchain-22}\n"
DEBIAN = f"{{apt: llvm-toolchain-22, sha256: {recipes.load().spec.source[0].sha256}}}"


@pytest.fixture
def refusal(new_forge, write):
    def message(text):
        recipe = recipes.load(str(write("r.yaml", f"extends: llvm-22\n{text}")))
        with pytest.raises(UsageError, match="cannot build an overlay") as refused:
            build(new_forge(offline=True), recipe)
        return str(refused.value)

    return message


def test_a_refusal_comes_at_once_and_gives_the_way_out(rocforge, write, tmp_path):
    recipe = write("r.yaml", "extends: llvm-22\nassertions: true")
    result = rocforge("build-llvm", "--recipe", recipe)
    assert (result.returncode, result.stdout) == (2, "")
    assert "minutes on" in result.stderr
    assert "--from-source" in result.stderr
    assert not (tmp_path / "a home").exists()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("assertions: true", "sets assertions"),
        ("libraries: static", "sets libraries"),
        (BASE + "source: [{path: .}]", "not the source that the base was built from"),
        (BASE + f"source: [{{path: .}}, {DEBIAN}]", "not the source"),
        (BASE + "source: [{git: ., ref: llvmorg-22.1.8}]", "not the source"),
        (BASE + f"source: [{{apt: llvm-toolchain-22, sha256: {'a' * 64}}}]", "not the source"),
        ("cmake: {LLVM_ENABLE_ASSERTIONS: ON}", "LLVM_ENABLE_ASSERTIONS=ON"),
        ("cmake: {LLVM_ENABLE_RTTI: off}", "LLVM_ENABLE_RTTI=off"),
        ("cmake: {CMAKE_BUILD_TYPE: Debug}", "cannot reach code that is already built"),
        ("projects: [mlir, flang]", "the project flang"),
        ("targets: [DirectX]", "the target DirectX"),
    ],
)
def test_a_recipe_that_the_base_does_not_fit(refusal, text, reason):
    assert reason in refusal(text)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("clang/lib/Sema/Sema.cpp", "outside llvm/, mlir/, lld/"),
        ("llvm/utils/TableGen/TableGen.cpp", "changes llvm-tblgen"),
        ("mlir/tools/mlir-tblgen/OpDefinitionsGen.cpp", "changes mlir-tblgen"),
        ("mlir/cmake/modules/AddMLIR.cmake", "CMake modules"),
    ],
)
def test_a_patch_out_of_reach(refusal, write, name, reason):
    write("p.patch", f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-a\n+b\n")
    assert reason in refusal("patches: [p.patch]")


def test_only_places_with_the_bases_own_tarball_are_used(write):
    text = "extends: llvm-22\ncmake: {LLVM_ENABLE_RTTI: ON, MLIR_ENABLE_ROCM_RUNNER: 1}"
    recipe = recipes.load(str(write("r.yaml", text)))
    assert len(recipe.spec.source) == 2
    assert facts.usable_sources(recipe) == recipe.spec.source[:1]
