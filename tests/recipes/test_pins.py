"""The commit from a project's own pin file, and the version from the tree."""

import json

import pytest

from rocforge.containers import jobs
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.sources import release

COMMIT = "0123456789abcdef0123456789abcdef01234567"
INFO = json.dumps({"upstream": {"url": "a", "hash": COMMIT}, "forks": [{"hash": 1234567}]})


@pytest.fixture
def pinned(write):
    def pinned(content, key=""):
        write("deps/pin", content)
        text = f"source: {{git: 'a:b', ref: {{file: ../deps/pin, key: '{key}'}}}}"
        return recipes.load(str(write("recipes/mine.yaml", text)))

    return pinned


@pytest.mark.parametrize(
    "content",
    [
        COMMIT,
        f"\ufeff{COMMIT} \r\n\r\n",
        f"{COMMIT}\r\n".encode("utf-16"),
        f"# Bumped weekly\n'{COMMIT.upper()}'  # a Monday\n",
    ],
)
def test_a_text_file_as_people_save_it(pinned, content):
    assert pinned(content).spec.source[0].ref == COMMIT


def test_a_key_of_a_json_file(pinned):
    assert pinned(f"\ufeff{INFO}", "upstream.hash").spec.source[0].ref == COMMIT
    assert pinned(INFO, "forks.0.hash").spec.source[0].ref == "1234567"


@pytest.mark.parametrize(
    ("content", "key", "message", "hint"),
    [
        ("", "", "has 0 lines", ""),
        ("one\ntwo", "", "has 2 lines", ""),
        ("LLVM_COMMIT = abc", "", "no commit, tag or branch", ""),
        ("--upload-pack", "", "no commit, tag or branch", ""),
        (INFO, "", "holds JSON", "key"),
        (INFO, "upstream.hsh", "has no upstream.hsh", "did you mean hash"),
        (INFO, "upstream", "is not text", "upstream."),
        (INFO, "upstream.hash.more", "more is missing", "shorten"),
        ('{"a": "one", "a": "two"}', "a", "key a twice", ""),
        (COMMIT + "z", "a", "not valid JSON", "plain text"),
        pytest.param("[" * 100_000, "a", "not valid JSON", "", id="deep"),
        pytest.param("a" * 2_000_000, "", "larger than", "", id="large"),
    ],
)
def test_a_bad_pin_file_names_its_fault(pinned, content, key, message, hint):
    with pytest.raises(UsageError, match=message) as failure:
        pinned(content, key)
    assert hint in failure.value.hint


def test_a_pin_is_inherited_from_where_it_was_written_and_is_mounted(
    pinned, write, new_forge, tmp_path, monkeypatch
):
    pinned(COMMIT)
    write("series/all/series", "../../elsewhere/b.patch\n")
    files = [tmp_path / "deps/pin", write("globbed/a.patch", ""), write("elsewhere/b.patch", "")]
    text = "extends: ../recipes/mine.yaml\npatches: [../globbed/*.patch, ../series/all]"
    monkeypatch.chdir(write("work/work.yaml", text).parent)
    recipe = recipes.load("./work.yaml")
    assert recipe.spec.source[0].ref == COMMIT
    job = jobs.kernels(new_forge(), "image", [], recipe)
    mounted = [mount["Source"] for mount in job.mounts.binds()]
    for needed in [*files, tmp_path / "series/all/series"]:
        assert any(needed.is_relative_to(path) for path in mounted)


def version_file(major):
    numbers = {"MAJOR": major, "MINOR": 0, "PATCH": 1}
    return "".join(
        f"if(NOT DEFINED LLVM_VERSION_{part})\n  set(LLVM_VERSION_{part} {n})\nendif()\n"
        for part, n in numbers.items()
    )


@pytest.mark.parametrize("name", ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"])
def test_the_tree_says_its_version(write, tmp_path, name):
    write(f"tree/{name}", version_file(24))
    recipe = recipes.load(str(write("r.yaml", "extends: llvm-22\nsource: {path: tree}")))
    assert release.settle(recipe, (tmp_path / "tree").joinpath).spec.llvm == "24.0.1"


@pytest.mark.parametrize(
    ("line", "major", "message"),
    [
        ("llvm: 23", 24, "says llvm: 23, but its source is LLVM 24.0.1"),
        ("", "", "names no version"),
    ],
)
def test_a_version_that_is_wrong_or_unknown_is_refused(rocforge, write, line, major, message):
    write("tree/cmake/Modules/LLVMVersion.cmake", version_file(major))
    write("r.yaml", f"{line}\nsource: {{path: tree}}")
    result = rocforge("patches", "--recipe=r.yaml")
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_debians_base_has_the_version_of_its_lock(write):
    source = f"source: {{apt: llvm-toolchain-22, sha256: {'a' * 64}}}\n"
    recipe = recipes.load(str(write("r.yaml", source + "base: {apt: llvm-toolchain-22}")))
    assert recipe.spec.llvm == "22.1.8"
    with pytest.raises(UsageError, match="no lock says which release"):
        recipes.load(str(write("r.yaml", source + "base: {apt: llvm-toolchain-99}")))
