"""The project decides what a name means, and the working directory does not."""

import shutil

import pytest

from rocforge.containers import jobs
from rocforge.core import bundled
from rocforge.core.errors import UsageError
from rocforge.inputs import patches, recipes
from rocforge.inputs.project import DEFAULT_FILE, Default, Project
from rocforge.workflows import starter


@pytest.fixture
def root(tmp_path, write):
    write("mine/recipes/mine.yaml", "extends: llvm-22\n")
    shutil.copytree(bundled.ROOT / "patches/ds-read-tr", tmp_path / "mine/patches/ds-read-tr")
    (tmp_path / "mine/lib/deep").mkdir(parents=True)
    return tmp_path / "mine"


def test_names_mean_the_same_in_a_subfolder(root, monkeypatch):
    monkeypatch.chdir(root / "lib/deep")
    for name in ("mine", "llvm-22"):
        assert patches.load(recipes.load(name))[0].path == root / "patches/ds-read-tr"


def test_a_recipe_belongs_to_its_project_wherever_it_is_used(root):
    recipe = recipes.load(str(root / "recipes/mine.yaml"))
    assert patches.load(recipe)[0].path == root / "patches/ds-read-tr"


def test_the_search_ends_at_the_root_of_a_repository(root):
    (root / "lib/.git").mkdir()
    assert Project.here(root / "lib/deep") == Project(root / "lib/deep")


def test_two_projects_with_their_own_patches_have_their_own_links(root, tmp_path):
    other = shutil.copytree(root, tmp_path / "other")
    names = {recipes.load("llvm-22", project=Project(p)).link_name for p in (root, other, tmp_path)}
    assert len(names) == 3
    assert "llvm-22" in names


@pytest.mark.parametrize(
    "text",
    [
        "extends: llvm-22\npatches: []\n".encode("utf-16"),
        "  extends: llvm-22\n  patches: []\n",
        '{\n  "extends": "llvm-22",\n  "patches": []\n}\n',
    ],
    ids=["utf-16", "indented", "json"],
)
def test_a_recipe_in_any_style_hides_the_bundled_one(write, tmp_path, monkeypatch, text):
    write("recipes/llvm-22.yaml", text)
    monkeypatch.chdir(tmp_path)
    assert recipes.load("llvm-22").spec.patches == []


@pytest.fixture(params=["as init leaves it", "with only its tasks.py", "with its own tasks.py"])
def started(request, tmp_path):
    for path, text in starter.files(tmp_path / "mine").items():
        starter.write(path, text)
    if "only" in request.param:
        (tmp_path / "mine" / DEFAULT_FILE).unlink()
    if "own" in request.param:
        (tmp_path / "mine/tasks.py").write_text("")
    return tmp_path / "mine"


@pytest.mark.parametrize("below", ["a", "lib/a", "llvm/.git", "test/ci/pipeline.yaml"])
def test_the_projects_recipe_is_the_default_everywhere_below_it(started, write, monkeypatch, below):
    write(f"mine/{below}", "")
    monkeypatch.chdir((started / below).parent)
    assert recipes.load().path == started / "recipes/mine.yaml"
    assert recipes.load("llvm-22").is_bundled
    monkeypatch.chdir(started.parent)
    assert recipes.load().name == "llvm-22"


def test_rocforges_checkout_keeps_its_default_inside_a_project(started, monkeypatch):
    shutil.copytree(bundled.ROOT / "recipes", started / "rocforge/recipes")
    monkeypatch.setattr(bundled, "CHECKOUT", started / "rocforge")
    monkeypatch.chdir(started / "rocforge")
    assert recipes.load().name == "llvm-22"


@pytest.mark.parametrize("saved", [b"llvm-23", "# mine\r\n llvm-23 \r\n".encode("utf-16")])
def test_the_default_may_be_any_recipe_and_ci_takes_it(rocforge, write, saved):
    write(DEFAULT_FILE, saved)
    assert "build-llvm --recipe llvm-23" in rocforge("--dry", "ci", "--only=toolchain").stdout


@pytest.mark.parametrize(("text", "message"), [("", "one recipe"), ("gone", "no recipe gone")])
def test_a_bad_default_is_named(write, monkeypatch, text, message):
    monkeypatch.chdir(write(DEFAULT_FILE, text).parent)
    with pytest.raises(UsageError, match=rf"rocforge\.default.*{message}"):
        recipes.load()


def test_a_container_is_given_what_names_the_default(started, new_forge, monkeypatch):
    (started / "lib").mkdir()
    monkeypatch.chdir(started / "lib")
    job = jobs.kernels(new_forge(), "image", [], recipes.load("llvm-22"))
    mounted = [mount["Source"] for mount in job.mounts.binds()]
    for needed in (Default.around(started).named_in, recipes.load().path):
        assert any(needed.is_relative_to(path) for path in mounted)
