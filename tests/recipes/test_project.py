"""The project decides what a name means, and the working directory does not."""

import shutil

import pytest

from rocforge.core import bundled
from rocforge.inputs import patches, recipes
from rocforge.inputs.project import Project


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
