"""patch.edit and patch.save on a source of two small files."""

import contextlib
import json
import shutil

import pytest
import yaml

from rocforge.core import bundled, process
from rocforge.core.errors import UsageError
from rocforge.inputs import patches, recipes, sources
from rocforge.inputs.patches import diffs, stack
from rocforge.inputs.patches.editing import files, history, opening, saving
from rocforge.inputs.recipes.schema import RecipeSpec

pytestmark = pytest.mark.integration  # hundreds of git processes: too slow for --fast

SOURCE = "".join(f"line {n}\n" for n in range(1, 21))
HEADER = "--- a/mlir/a.txt\n+++ b/mlir/a.txt\n"
LOW = f"Why low\n\n{HEADER}@@ -2,3 +2,3 @@\n line 2\n-line 3\n+low\n line 4\n"
HIGH = (
    f"Why high\n\n{HEADER}@@ -9,5 +9,5 @@\n line 9\n line 10\n-line 11\n+high\n line 12\n line 13\n"
)


class Project:
    def __init__(self, forge, root):
        self.forge, self.root = forge, root

    def edit(self, name):
        recipe = recipes.load("mine")
        folder = opening.default_folder(self.forge, recipe, name)
        return opening.open_tree(self.forge, recipe, name, folder)

    def save(self, tree):
        return [str(p.relative_to(self.root)) for p in saving.save(self.forge, tree).written]

    def patched(self, recipe="mine"):
        loaded = recipes.load(str(recipe))
        source = sources.fetch(self.forge, loaded.spec.source)
        return stack.apply(self.forge, source, patches.load(loaded))

    def changed_lines(self, recipe="mine"):
        lines = (self.patched(recipe).tree / "mlir/a.txt").read_text().splitlines()
        return [line for line in lines if not line.startswith("line")]


@pytest.fixture
def project(new_forge, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write("gitconfig", "[core]\nautocrlf = true\n")))
    write("source/mlir/a.txt", SOURCE)
    write("source/mlir/b.txt", "b\n")
    write("low.patch", LOW)
    write("patches/high/llvm-22.patch", HIGH)
    write("patches/high/patch.yaml", "purpose: x\nvariants:\n  - patch: llvm-22.patch # keep\n")
    recipe = "llvm: 22\nsource: {path: ../source}\npatches: [../low.patch, high] # keep\n"
    write("recipes/mine.yaml", recipe)
    return Project(new_forge(), tmp_path)


def change(path, old, new):
    path.write_text(path.read_text().replace(f"{old}\n", f"{new}\n"))


def test_the_tree_has_the_stack_up_to_the_patch_and_saving_it_changes_nothing(project, git):
    tree = project.edit("low")
    assert git(tree.root, "log", "--format=%s").splitlines() == ["Why low", "The recipe's source"]
    assert (tree.root / "mlir/a.txt").read_bytes() == SOURCE.replace("line 3", "low").encode()
    assert (git(tree.root, "status", "--short"), project.save(tree)) == ("", [])


def test_every_kind_of_edit_survives_reopening_and_is_built_and_saved(project, git):
    tree = project.edit("low")
    change(tree.root / "mlir/a.txt", "line 18", "committed")
    git(tree.root, "commit", "-am", "Work in progress")
    change(tree.root / "mlir/a.txt", "line 20", "uncommitted")
    (tree.root / "mlir/b.txt").unlink()
    (tree.root / "mlir/new é.bin").write_bytes(b"\0\xff")
    (tree.root / "mlir/latin.txt").write_bytes(b"\xe9\r\n")
    before = git(tree.root, "status", "--short"), git(tree.root, "log")

    expected = ["low", "high", "committed", "uncommitted"]
    assert project.changed_lines(project.edit("low").root / "edit.yaml") == expected
    assert project.save(tree) == ["low.patch"]  # high still applies, so it keeps its bytes
    assert project.changed_lines() == expected
    saved = project.patched().tree / "mlir"
    assert {path.name: path.read_bytes() for path in saved.iterdir() if path.name != "a.txt"} == {
        "new é.bin": b"\0\xff",
        "latin.txt": b"\xe9\r\n",
    }
    assert (project.root / "low.patch").read_bytes().startswith(b"Why low\n\ndiff --git")
    assert (git(tree.root, "status", "--short"), git(tree.root, "log")) == before


def test_what_the_tree_never_had_of_the_source_is_not_saved_as_deleted(project, write):
    write("source/lld/kept.txt", "kept\n")
    tree = project.edit("low")
    (tree.root / "lld").mkdir()
    for text in ("first", "second"):
        (tree.root / "lld/new.txt").write_text(text)
        project.save(tree)
    saved = {path.name: path.read_text() for path in project.patched().tree.glob("lld/*")}
    assert saved == {"kept.txt": "kept\n", "new.txt": "second"}


def test_a_patch_above_is_refreshed(project):
    tree = project.edit("low")
    change(tree.root / "mlir/a.txt", "line 9", "near")
    assert project.save(tree) == ["low.patch", "patches/high/llvm-22.patch"]
    assert project.changed_lines() == ["low", "near", "high"]
    assert (project.root / "patches/high/llvm-22.patch").read_text().startswith("Why high\n")


def test_a_patch_above_that_conflicts_is_kept_and_can_be_rebased(project):
    low = project.edit("low")
    change(low.root / "mlir/a.txt", "line 11", "taken")
    assert project.save(low) == ["low.patch"]
    assert (project.root / "patches/high/llvm-22.patch").read_text() == HIGH
    assert project.patched().states[1].status == "conflicts"

    high = project.edit("high")
    with pytest.raises(UsageError, match=r"still has CONFLICTS\.rej, mlir/a\.txt\.rej"):
        project.save(high)
    change(high.root / "mlir/a.txt", "taken", "taken and high")
    for reject in high.root.rglob("*.rej"):
        reject.unlink()
    assert project.save(high) == ["patches/high/llvm-22.patch"]
    assert project.changed_lines() == ["low", "taken and high"]


def test_a_patch_that_is_rebased_for_another_release_gets_another_variant(project):
    change(project.root / "source/mlir/a.txt", "line 11", "line eleven")
    change(project.root / "recipes/mine.yaml", "llvm: 22", "llvm: 23")
    tree = project.edit("high")
    change(tree.root / "mlir/a.txt", "line eleven", "high")
    for reject in tree.root.rglob("*.rej"):
        reject.unlink()
    assert project.save(tree) == ["patches/high/llvm-23.patch", "patches/high/patch.yaml"]
    assert (project.root / "patches/high/llvm-22.patch").read_text() == HIGH
    assert project.changed_lines() == ["low", "high"]


def test_a_new_patch_joins_the_recipe_and_keeps_its_commits(project, git):
    tree = project.edit("extra")
    assert project.changed_lines(tree.root / "edit.yaml") == ["low", "high"]
    with pytest.raises(UsageError, match="would be empty"):
        project.save(tree)
    for number, word in ((16, "first"), (17, "second")):
        change(tree.root / "mlir/a.txt", f"line {number}", word)
        git(tree.root, "commit", "-am", f"Add {word}\n\nBecause.")
    assert project.save(tree)[-1] == "recipes/mine.yaml"
    assert "[../low.patch, high, extra] # keep" in (project.root / "recipes/mine.yaml").read_text()

    shutil.rmtree(tree.root)
    tree = project.edit("extra")
    change(tree.root / "mlir/a.txt", "second", "third")
    project.save(tree)
    assert project.changed_lines() == ["low", "high", "first", "third"]
    commits = diffs.commits((project.root / "patches/extra/llvm-22.patch").read_bytes())
    assert [(commit.message, commit.author) for commit in commits] == [
        (f"Add {word}\n\nBecause.", "Zoë Test <test@example.invalid>")
        for word in ("first", "second")
    ]


def test_edits_are_merged_with_what_changed_meanwhile_and_a_clean_tree_follows(project, git):
    high, low = project.edit("high"), project.edit("low")
    change(high.root / "mlir/a.txt", "line 19", "unsaved")
    (high.root / "mlir/new.txt").write_text("new\n")
    change(low.root / "mlir/a.txt", "line 9", "near")
    project.save(low)

    assert "near" not in (project.edit("high").root / "mlir/a.txt").read_text()
    assert "unsaved edits" in project.forge.reporter.warnings[-1]
    project.save(high)
    assert project.changed_lines() == ["low", "near", "high", "unsaved"]
    reopened = (project.edit("high").root / "mlir/a.txt").read_text()
    assert reopened == (project.patched().tree / "mlir/a.txt").read_text()
    assert (git(high.root, "status", "--short"), project.save(high)) == ("", [])


def test_a_patch_file_that_someone_else_changed_is_not_overwritten(project):
    tree = project.edit("low")
    change(tree.root / "mlir/a.txt", "low", "mine")
    change(project.root / "low.patch", "+low", "+theirs")
    with pytest.raises(UsageError, match="Nothing was saved"):
        project.save(tree)
    assert project.changed_lines() == ["theirs", "high"]
    assert "mine\n" in (tree.root / "mlir/a.txt").read_text()


def test_what_an_installed_rocforge_bundles_is_saved_as_the_users_own(project, monkeypatch):
    wheel = project.root / "wheel"
    wheel.mkdir()
    for folder in ("patches", "recipes", "source", "low.patch"):
        (project.root / folder).rename(wheel / folder)
    monkeypatch.setattr(bundled, "ROOT", wheel)
    monkeypatch.setattr(bundled, "CHECKOUT", None)
    before = {path: path.read_bytes() for path in wheel.rglob("*") if path.is_file()}

    for name, line in (("high", "line 16"), ("extra", "line 20"), ("extra", "line 19")):
        tree = project.edit(name)
        change(tree.root / "mlir/a.txt", line, name)
        project.save(tree)
    assert project.changed_lines() == ["low", "high", "high", "extra", "extra"]
    assert {path: path.read_bytes() for path in wheel.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    "text",
    [
        "extends: x",
        "extends: x\r\npatches:\r\n  - a # why\r\n  # more\r\n\r\ncmake: {}\r\n",
        "patches:\n- a\nextends: x\n",
        "\ufeffpatches: a\n",
        "patches: [a,]\n",
        '{"extends": "x"}',
        "llvm: 22.10\nsource: [{git: 'a', ref: 0123456}]\ncmake: {A: ON}\n",
    ],
)
def test_a_recipe_in_any_style_takes_another_patch(write, text):
    recipe = recipes.Recipe(write("r.yaml", text), RecipeSpec(patches=["a"]), None, None)
    written = files.add_to_recipe(recipe, "new").read_bytes().decode()
    assert yaml.safe_load(written) == yaml.safe_load(text) | {"patches": ["a", "new"]}
    assert "ref:" not in text or text in written
    assert written.count("#") == text.count("#")


@pytest.mark.parametrize(
    ("commands", "message", "way_back"),
    [
        (["rebase --exec false HEAD~2"], "middle of `git rebase`", "rebase --abort"),
        (["merge --no-commit side"], "middle of `git merge`", "merge --abort"),
        (["cherry-pick HEAD"], "middle of `git cherry-pick`", "cherry-pick --abort"),
        (["revert --no-commit HEAD"], "middle of `git revert`", "revert --abort"),
        (["format-patch -1 --output=.git/p", "am .git/p"], "middle of `git am`", "am --abort"),
        (["bisect start HEAD HEAD~2"], "middle of `git bisect`", "bisect reset"),
        (["checkout HEAD~"], "is on no branch", "switch edit"),
        (["switch -c old HEAD~"], "lacks commits of edit", "switch edit"),
        (["reset HEAD~", "stash"], "has stashed changes", "stash pop"),
    ],
)
def test_work_that_git_has_put_aside_is_not_dropped(project, git, commands, message, way_back):
    tree = project.edit("low")
    git(tree.root, "switch", "-c", "side")
    git(tree.root, "commit", "--allow-empty", "-m", "Aside")
    git(tree.root, "switch", "edit")
    change(tree.root / "mlir/a.txt", "line 18", "later")
    git(tree.root, "commit", "-am", "Later")
    project.save(tree)
    for command in commands:
        with contextlib.suppress(process.CommandError):  # as git does when it pauses
            git(tree.root, *command.split())
    with pytest.raises(UsageError, match=message):
        project.save(tree)
    git(tree.root, *way_back.split())
    project.save(tree)
    assert project.changed_lines() == ["low", "high", "later"]


def test_any_branch_can_be_saved_and_is_then_the_one_to_keep(project, git):
    tree = project.edit("low")
    git(tree.root, "switch", "-c", "topic")
    change(tree.root / "mlir/a.txt", "line 18", "later")
    git(tree.root, "commit", "-am", "Later")
    assert project.save(tree) == ["low.patch"]
    git(tree.root, "switch", "edit")
    with pytest.raises(UsageError, match="lacks commits of topic"):
        project.save(tree)


def test_a_new_file_that_the_source_ignores_is_built_and_saved(project, write):
    write("source/mlir/.gitignore", "*.inc\nbuild/\n")
    tree = project.edit("low")
    wanted = ["new é.inc", "build/b.txt"]
    for name in (*wanted, "__pycache__/x.pyc", "a.txt.orig", "mine.log"):
        write(tree.root / "mlir" / name, "new\n")
    with (tree.root / ".git/info/exclude").open("a") as file:
        file.write("*.log\n")
    project.save(tree)
    for recipe in (tree.root / "edit.yaml", "mine"):
        patched = project.patched(recipe).tree / "mlir"
        new = [p for p in patched.rglob("*") if p.is_file() and p.read_text() == "new\n"]
        assert set(new) == {patched / name for name in wanted}


def test_a_repository_within_the_tree_is_refused(project, git, write):
    tree = project.edit("low")
    git(write(tree.root / "mlir/vendored/file", "x\n").parent, "init")
    with pytest.raises(UsageError, match="vendored is a git repository"):
        project.save(tree)


def test_a_tree_whose_record_names_no_branch_is_saved(project):
    tree = project.edit("low")
    record = json.loads((tree.root / ".git/rocforge.json").read_text())
    del record["branch"]
    (tree.root / ".git/rocforge.json").write_text(json.dumps(record))
    change(tree.root / "mlir/a.txt", "line 18", "later")
    assert project.save(project.edit("low")) == ["low.patch"]


TWINS = "".join(f"void {name}() {{\n  a;\n  b;\n  c;\n}}\n" for name in ("load", "store"))
IN_STORE = "--- a/mlir/b.txt\n+++ b/mlir/b.txt\n@@ -2,3 +2,3 @@ void store() {\n"
IN_STORE += "   a;\n-  b;\n+  fixed;\n   c;\n"


def test_the_tree_has_a_hunk_where_the_build_has_it(project, write):
    write("source/mlir/b.txt", TWINS)
    write("low.patch", IN_STORE)  # its line is that of the twin
    expected = "  fixed;".join(TWINS.rsplit("  b;", 1))
    assert (project.patched().tree / "mlir/b.txt").read_text() == expected
    assert (project.edit("low").root / "mlir/b.txt").read_text() == expected


def test_of_a_patch_that_conflicts_only_the_certain_hunks_are_applied(project, write):
    write("source/mlir/b.txt", f"// New\n{TWINS}")
    tree = project.edit("low")
    unnamed = IN_STORE.replace(" void store() {", "")
    (commit,) = diffs.commits((HIGH + unnamed).encode())
    assert "mlir/b.txt:2: hunk 1 of 1 is ambiguous" in history.apply_what_fits(tree, commit)
    assert "high\n" in (tree.root / "mlir/a.txt").read_text()
    assert (tree.root / "mlir/b.txt").read_text() == f"// New\n{TWINS}"
    assert (tree.root / "mlir/b.txt.rej").read_text() == unnamed


def test_a_patch_above_follows_its_lines_though_it_would_still_apply(project, write):
    write("patches/high/llvm-22.patch", f"{HEADER}@@ -11,0 +12 @@\n+high\n")
    tree = project.edit("low")
    change(tree.root / "mlir/a.txt", "low", "low\nlower")
    project.save(tree)
    assert "line 11\nhigh\n" in (project.patched().tree / "mlir/a.txt").read_text()


def test_bad_requests(project, write):
    with pytest.raises(UsageError, match="cannot be the name"):
        project.edit("../up")
    with pytest.raises(UsageError, match="not an empty folder"):
        opening.open_tree(project.forge, recipes.load("mine"), "low", project.root / "source")
    with pytest.raises(UsageError, match="work tree of low, not of high"):
        opening.require(project.edit("low").root, "high")
    write("source/mlir/a.txt", SOURCE.replace("line 3", "low"))
    with pytest.raises(UsageError, match="low is upstream"):
        project.edit("low")


def test_the_tasks(project, rocforge):
    assert rocforge("patch.save", "low", "--recipe", "mine").returncode == 2
    opened = rocforge("patch.edit", "low", "--recipe", "mine", "--dir", "my tree")
    assert opened.stdout == f"{project.root / 'my tree'}\n"
    change(project.root / "my tree/mlir/a.txt", "line 11", "taken")
    saved = rocforge("patch.save", "low", "--dir", "my tree")
    assert (saved.returncode, saved.stdout) == (2, f"{project.root / 'low.patch'}\n")
    assert "high does not apply: mlir/a.txt:9: hunk 1 of 1" in saved.stderr
    assert rocforge("patches", "--recipe", "mine", "--check").returncode == 1
