import pytest

from rocforge.core import bundled
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.recipes import lock

BUNDLED = (bundled.ROOT / "recipes/llvm-22.yaml").read_text()


@pytest.fixture
def load(write):
    return lambda text, name="mine.yaml": recipes.load(str(write(name, text)))


def test_the_default_recipe_is_locked_to_its_own_source():
    recipe = recipes.load()
    pinned = lock.load(recipe)
    assert pinned.source_sha256 == recipe.spec.source[0].sha256
    assert set(pinned.suites) == {"bookworm", "trixie"}


def test_extends_merges_mappings_and_replaces_lists(load):
    recipe = load("extends: llvm-22\nrocm: {chip: gfx950}\npatches: [ds-read-tr]\n")
    assert (recipe.spec.rocm.chip, recipe.spec.rocm.platform) == ("gfx950", "amd")
    assert recipe.spec.patches == ["ds-read-tr"]
    assert recipe.spec.base.apt == "llvm-toolchain-22"
    assert recipe.lock_path == recipes.load().lock_path


def test_another_source_does_not_inherit_the_base(load):
    assert load("extends: llvm-22\nsource: [{path: llvm}]\n").spec.base is None


def test_paths_start_at_the_file_that_holds_them(load, write, tmp_path):
    write("team/base.yaml", "llvm: 22.1.8\nsource: {path: ../llvm}\npatches: [fix.patch]\n")
    spec = load("extends: team/base.yaml\n").spec
    assert spec.source[0].path == str(tmp_path / "llvm")
    assert spec.patches == [str(tmp_path / "team/fix.patch")]


def test_a_prefix_needs_neither_a_version_nor_a_source(load, tmp_path):
    spec = load("base: {path: ../llvm}", "team/mine.yaml").spec
    assert (spec.base.path, spec.llvm, spec.source) == (str(tmp_path / "llvm"), "", [])
    assert load(f"base: {{url: 'http://a/b', sha256: {'A' * 64}}}").spec.base.sha256 == "a" * 64


@pytest.mark.parametrize(
    ("named", "settled"), [("", "22.1.8"), ("22", "22"), ("22.1.8-rc1", "22.1.8-rc1")]
)
def test_a_version_that_agrees(load, named, settled):
    recipe = load(f"base: {{path: llvm}}\nllvm: '{named}'")
    assert recipe.of_release("22.1.8", "the base").spec.llvm == settled


@pytest.mark.parametrize("named", ["2", "23", "22.10", "22.1.7"])
def test_a_version_that_disagrees(load, named):
    with pytest.raises(UsageError, match=f"says llvm: {named}, but the base is LLVM 22.1.8"):
        load(f"base: {{path: llvm}}\nllvm: {named}").of_release("22.1.8", "the base")


def test_scalars_keep_their_spelling(load):
    spec = load("llvm: 22.10\nsource: [{git: ../r, ref: 0123456}]\ncmake: {A: ON, B: 1.0}\n").spec
    assert (spec.llvm, spec.source[0].ref) == ("22.10", "0123456")
    assert spec.cmake == {"A": "ON", "B": "1.0"}


def test_options_as_people_paste_them(load):
    text = "extends: llvm-22\nbuild_type: debug\ncmake:\n  -DA:BOOL: ON\n  B: [x, y]\n  C:\n"
    spec = load(text).spec
    assert (spec.build_type, spec.cmake) == ("Debug", {"A": "ON", "B": "x;y", "C": ""})


def test_a_merge_key(load):
    text = "llvm: 22\nsource: [&first {git: 'a:b', ref: one}, {<<: *first, ref: two}]"
    assert [(s.git, s.ref) for s in load(text).spec.source] == [("a:b", "one"), ("a:b", "two")]


@pytest.mark.parametrize(
    "variant",
    [
        BUNDLED.replace("\n", "\r\n"),
        "\ufeff" + BUNDLED,
        BUNDLED.encode("utf-16"),
        BUNDLED.replace("[mlir, lld]", "mlir;lld"),
        BUNDLED.replace("runner: true", "runner: ON"),
        BUNDLED.replace("b49b9277aef", "B49B9277AEF"),
        BUNDLED.replace("cmake: {}", "cmake:"),
    ],
    ids=["crlf", "bom", "utf-16", "cmake-list", "on", "upper-case-hash", "empty-mapping"],
)
def test_a_recipe_as_people_save_it(load, variant):
    recipe = load(variant)
    assert recipe.spec == recipes.load().spec
    assert lock.load(recipe) == lock.load(recipes.load())


BOMB = "extends: llvm-22\nsource: [&a {path: a}" + ", *a" * 30_000 + "]"


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        ("extends: llvm-22\npatchs: []", "mine.yaml:2: unknown key patchs", "did you mean patches"),
        ("extends: llvm-22\nrocm:\n  chp: x", "mine.yaml:3: unknown key chp", "chip"),
        ("llvm: 22\nllvm: 23", "mine.yaml:2: the key llvm is repeated", ""),
        ("rocm:\n\tchip: x", "mine.yaml:2: not valid YAML", "tabs"),
        ("llvm: 22\nrocm: {runner: maybe}", "mine.yaml:2: rocm.runner", ""),
        ("llvm: 22\nsource:\n- url: http://a/b\n  sha256: 12", r":3: source\[0\].*sha256", ""),
        ("source: [{git: a, path: b}]", "exactly one of", ""),
        ("source: [{git: a}]", "git and ref go together", ""),
        ("base: {path: a, recipe: b}", "exactly one of", ""),
        ("base: {url: 'http://a/b'}", "base: expected a sha256", ""),
        ("base: {path: a}\npatches: [fix.patch]", "source is missing, and patches", "built from"),
        ("llvm: [22]", "llvm cannot be a list", ""),
        ("schema:\xa01\nllvm: 22", "mine.yaml:2: not valid YAML", "no-break space"),
        ("- llvm", "the file cannot be a list", ""),
        ("schema: 2\nextends: llvm-22", "schema 2 is unknown", ""),
        ("llvm: 22.1.8", "source is missing", "extends"),
        ("extends: llvm-2", "mine.yaml:1: there is no recipe llvm-2", "did you mean llvm-2"),
        ("\nextends: mine", "mine.yaml:2: .*cycle: mine.yaml -> mine.yaml", ""),
        ("build_type: Relase", "mine.yaml:1: build_type cannot be Relase", "mean Release"),
        ("rocm: &loop {<<: *loop}", "unknown key <<", ""),
        ("", "is empty", ""),
        (b"\x00\xff\xfe", "is not text", "UTF-8"),
        pytest.param("a: " + "[" * 1000, "mine.yaml:1: .*limit of 20", "", id="deep"),
        pytest.param(BOMB, "more than 50000 values", "", id="aliases"),
    ],
)
def test_a_bad_recipe_names_its_fault(load, text, message, hint):
    with pytest.raises(UsageError, match=message) as failure:
        load(text)
    assert hint in failure.value.hint


def test_own_recipes_come_first_and_foreign_files_are_left_alone(write, tmp_path, monkeypatch):
    own = write("recipes/llvm-22.yaml", "extends: llvm-22\npatches: []\n")
    write("recipes/meta.yaml", "{% set name = 'conda' %}\npackage: {name: x}\nsource: {}\n")
    monkeypatch.chdir(tmp_path)
    assert recipes.available()["llvm-22"] == own
    assert all(name.startswith("llvm-") for name in recipes.available())
    recipe = recipes.load("llvm-22")
    assert (recipe.spec.patches, recipe.spec.llvm) == ([], "22.1.8")
    assert recipe.link_name != "llvm-22"


def test_a_base_without_a_lock_is_refused(load):
    with pytest.raises(UsageError, match="no lock file pins") as failure:
        lock.load(load("extends: llvm-22\nllvm: 22.1.7\n"))
    assert "--update-lock" in failure.value.hint
