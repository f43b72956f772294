"""Patches as projects keep them: in a folder or a series, at another level, or empty."""

import base64
import re

import pytest

from rocforge.core.errors import UsageError
from rocforge.inputs import patches, recipes, sources
from rocforge.inputs.patches import diffs, stack
from rocforge.inputs.patches.editing import opening, saving

FILES = ("llvm/lib/a.txt", "mlir/lib/b.txt", "llvm/runtimes/both.txt", "runtimes/both.txt")


def diff(name="a/llvm/lib/a.txt", old="one", new="two"):
    return f"--- {name}\n+++ {name}\n@@ -1 +1 @@\n-{old}\n+{new}\n"


def addition(name):
    return f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+new\n"


@pytest.fixture
def load(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FILES:
        write(f"source/{name}", "one\n")

    def load(listed=None):
        if listed:
            write("r.yaml", f"llvm: 22\nsource: {{path: source}}\npatches: {listed} # kept\n")
        return recipes.load("r.yaml")

    return load


@pytest.fixture
def apply(load, new_forge):
    def apply(listed=None):
        forge, recipe = new_forge(), load(listed)
        return stack.apply(forge, sources.fetch(forge, recipe.spec.source), patches.load(recipe))

    return apply


def changes(result):
    return {name: file and file.read_text().strip() for name, file in result.changes.items()}


@pytest.mark.parametrize(
    "listed", ["[fixes/]", "./fixes", "[fixes/*.*ff, fixes/*.patch]", "{file: fixes}", "[f*/**/0*]"]
)
def test_a_folder_or_a_glob_is_in_the_order_of_its_names(load, write, listed):
    for name in ("03-c.patch", "01-a.diff", "02-b.patch", ".#02-b.patch", "README"):
        write(f"fixes/{name}", diff())
    assert [patch.name for patch in patches.load(load(listed))] == ["01-a", "02-b", "03-c"]


def test_brackets_in_the_projects_own_path_are_no_wildcard(write):
    write("copy [2]/fixes/a.patch", diff())
    recipe = write("copy [2]/r.yaml", "source: {path: s}\npatches: [fixes/*.patch]")
    assert [patch.name for patch in patches.load(recipes.load(str(recipe)))] == ["a"]


@pytest.mark.parametrize("listed", ["[fixes/series]", "[fixes/]"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_series_with_comments_and_levels(apply, write, listed, encoding):
    lines = ["# Ours", "z.patch  # first", "", "#off.patch", "sub/a b.diff\t-p0 ", "c#1.patch -p 2"]
    write("fixes/series", "\r\n".join(lines).encode(encoding))
    write("fixes/z.patch", diff())
    write("fixes/off.patch", "not listed")
    write("fixes/sub/a b.diff", diff("llvm/lib/a.txt", "two", "three"))
    write("fixes/c#1.patch", diff("x/y/llvm/lib/a.txt", "three", "four"))
    assert changes(apply(listed)) == {"llvm/lib/a.txt": "four"}


@pytest.mark.parametrize(
    ("listed", "series", "message"),
    [
        ("[fixes/*.pach]", "", "names no patch, and leaves out .*a.patch"),
        ("[fixs/*.patch]", "", "there is no folder .*fixs"),
        ("[./]", "", "names no patch, and leaves out"),
        ("[fixes]", "", "write ./fixes"),
        ("[*.patch]", "", "put quotes"),
        ("[fixes/, fixes/a.patch]", "", "twice"),
        ("[fixes/series]", "", "cannot read the series"),
        ("[fixes/]", "a.patch\nb.patch", "series:2: there is no patch 'b.patch'"),
        ("[fixes/]", "a.patch -R", "series:1: .*only -pN"),
        ("[fixes/]", "a.patch -p9", "no path in the source with strip: 9"),
        ("{file: fixes, directory: ../up}", "", "r.yaml:3: .*a folder of the source"),
        ("{file: fixes, directory: /llvm}", "", "a folder of the source"),
        ("{file: fixes, strip: -1}", "", "r.yaml:3: patches.0..strip"),
        ("{file: fixes, dir: llvm}", "", "unknown key dir"),
    ],
)
def test_a_bad_list_names_its_fault(load, write, listed, series, message):
    write("fixes/a.patch", diff())
    if series:
        write("fixes/series", series)
    with pytest.raises(UsageError) as failure:
        patches.load(load(listed))
    assert re.search(message, failure.value.with_hint())


@pytest.mark.parametrize("listed", ["[fixes/]", "[fixes/*.patch]", "[none/series]"])
def test_a_list_may_be_empty_on_purpose(load, write, listed):
    write("fixes/README", "All of our patches have landed.")
    write("none/series", "# All of our patches have landed.\n")
    assert patches.load(load(listed)) == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeff# Nothing today\r\n",
        "Keep this file, even if it is empty.\n",
        "From: A <a@b>\nSubject: [PATCH v2 00/12] Our fixes\n\nWhy.\n",
    ],
)
def test_a_file_may_be_empty_on_purpose(apply, write, text):
    write("a.patch", text)
    assert [(s.status, s.detail) for s in apply("[a.patch]").states] == [
        ("not-applicable", "it is empty")
    ]


@pytest.mark.parametrize("text", ["404: Not Found", "1c1\n< empty\n---\n> full\n"])
def test_other_text_does_not_pass_for_empty(apply, write, text):
    write("a.patch", text)
    with pytest.raises(UsageError, match="holds no diff"):
        apply("[a.patch]")


@pytest.mark.parametrize(
    ("text", "way_out", "changed"),
    [
        (diff("a/lib/a.txt"), "directory: llvm", "llvm/lib/a.txt"),
        (diff("a/lib/b.txt"), "directory: mlir", "mlir/lib/b.txt"),
        (diff("lib/b.txt"), "directory: mlir, strip: 0", "mlir/lib/b.txt"),
        (diff("a/third/llvm-project/mlir/lib/b.txt"), "strip: 3", "mlir/lib/b.txt"),
        (diff("llvm/lib/a.txt"), "strip: 0", "llvm/lib/a.txt"),
        # Each of these would apply as it is listed.
        (diff("llvm/runtimes/both.txt"), "strip: 0", "llvm/runtimes/both.txt"),
        (diff("a/runtimes/both.txt"), "directory: llvm", "llvm/runtimes/both.txt"),
        (diff("a/runtimes/both.txt"), "directory: .", "runtimes/both.txt"),
        (addition("b/lib/New/c.txt"), "directory: mlir", "mlir/lib/New/c.txt"),
        (addition("llvm/lib/c.txt"), "strip: 0", "llvm/lib/c.txt"),
    ],
)
def test_a_patch_at_the_wrong_level_is_told_so(apply, write, text, way_out, changed):
    write("a.patch", text)
    refused, entry = apply("[a.patch]"), f"{{file: a.patch, {way_out}}}"
    assert changes(refused) == {}
    with pytest.raises(UsageError, match="level") as failure:
        refused.require_no_conflicts()
    assert entry in str(failure.value)
    assert list(changes(apply(entry))) == [changed]


def test_a_directory_too_many_is_told_so(apply, write):
    write("a.patch", addition("b/mlir/lib/c.txt"))
    assert (
        "{file: a.patch, directory: .}"
        in apply("{file: a.patch, directory: llvm}").states[0].detail
    )


def test_a_mistyped_directory_is_not_made(apply, write):
    write("a.patch", addition("b/new.txt"))
    assert "has no LLVM" in apply("{file: a.patch, directory: LLVM}").states[0].detail


@pytest.mark.parametrize("name", ["NOTES", "ours/lib/new.txt", "runtimes/new.txt"])
def test_new_files_at_the_root_are_no_wrong_level(apply, write, name):
    write("a.patch", addition(f"b/{name}"))
    assert changes(apply("[a.patch]")) == {name: "new"}


def test_a_new_file_that_is_there_already_is_no_wrong_level(apply, write):
    write("a.patch", addition("b/runtimes/both.txt"))
    assert "already exists" in apply("[a.patch]").states[0].detail


def test_an_encoded_mail_cannot_be_moved(apply, write):
    body = base64.encodebytes(diff("a/lib/a.txt").encode()).decode()
    write("a.patch", f"Subject: x\nContent-Transfer-Encoding: base64\n\n{body}")
    with pytest.raises(UsageError, match="encoded mail"):
        apply("{file: a.patch, directory: llvm}")


@pytest.fixture
def edit(load, new_forge, tmp_path):
    return lambda name: opening.open_tree(new_forge(), load(), name, tmp_path / "tree")


@pytest.mark.parametrize(
    ("keys", "front", "options"),
    [
        ("directory: llvm", "a/", ["--directory=llvm"]),
        ("directory: llvm/, strip: 0", "", ["--directory=llvm", "-p0"]),
        ("strip: 3", "a/third/party/llvm/", ["-p3"]),
    ],
)
def test_a_patch_is_saved_at_its_own_level(
    apply, edit, write, git, new_forge, tmp_path, keys, front, options
):
    write("source/llvm/lib/old name.txt", "moves\n")
    low = write("fixes/1.patch", diff(f"{front}lib/a.txt"))
    high = write("fixes/2.patch", addition(f"{front}lib/high.txt"))
    apply(f"[{{file: fixes, {keys}}}]")
    untouched = [high.read_bytes(), (tmp_path / "r.yaml").read_bytes()]
    tree = edit("1")
    (tree.root / "llvm/lib/a.txt").write_text("-- a/llvm/lib/a.txt\n++ b/llvm/lib/a.txt\n")
    (tree.root / "llvm/lib/old name.txt").rename(tree.root / "llvm/lib/new é name.txt")
    (tree.root / "llvm/lib/a b.bin").write_bytes(b"\0\1")
    built = patches.load(recipes.load(str(tree.root / "edit.yaml")))
    assert stack.touched_files(built[1]) == ["llvm/lib/high.txt"]

    assert saving.save(new_forge(), tree).written == [low]
    assert [high.read_bytes(), (tmp_path / "r.yaml").read_bytes()] == untouched
    assert f"--- {front}lib/a.txt\n".encode() in low.read_bytes()
    ours = apply().tree / "llvm/lib"
    git(tmp_path / "source", "init")
    git(tmp_path / "source", "apply", *options, low, high)  # as the project's script does
    for made in (ours, tmp_path / "source/llvm/lib"):
        found = {file.name: file.read_bytes() for file in made.iterdir()}
        expected = {file.name: file.read_bytes() for file in tree.root.glob("llvm/lib/*")}
        assert found == expected | {"high.txt": b"new\n"}


def test_an_edit_outside_the_directory_saves_nothing(load, edit, write, new_forge):
    file = write("a.patch", diff("a/lib/a.txt"))
    load("{file: a.patch, directory: llvm}")
    tree = edit("a")
    (tree.root / "mlir/lib/b.txt").write_text("two\n")
    with pytest.raises(UsageError, match=r"cannot change mlir/lib/b\.txt"):
        saving.save(new_forge(), tree)
    assert file.read_text() == diff("a/lib/a.txt")


def test_a_patch_at_the_wrong_level_is_not_opened(load, edit, write):
    write("a.patch", diff("llvm/runtimes/both.txt"))
    load("[a.patch]")
    with pytest.raises(UsageError, match="strip: 0"):
        edit("a")


def test_an_empty_patch_can_be_filled_and_keeps_its_note(load, apply, edit, write, new_forge):
    file = write("a.patch", "# Keep this file\n")
    load("[a.patch]")
    tree = edit("a")
    (tree.root / "mlir/lib/b.txt").write_text("two\n")
    saving.save(new_forge(), tree)
    assert diffs.commits(file.read_bytes())[0].message == "# Keep this file"
    assert changes(apply()) == {"mlir/lib/b.txt": "two"}


@pytest.mark.parametrize(
    ("listed", "name", "written"),
    [
        ("[fixes/]", "new", ["fixes/new.patch"]),
        ("[fixes/*.patch]", "new", ["fixes/new.patch"]),
        ("[fixes/ours.series]", "an", ["fixes/an.patch", "fixes/ours.series"]),
        # The folder would put it below the other patch.
        ("[fixes/]", "an", ["patches/an/llvm-22.patch", "patches/an/patch.yaml", "r.yaml"]),
        (
            "{file: '**/*.patch'}",
            "z",
            ["patches/z/llvm-22.patch", "patches/z/patch.yaml", "r.yaml"],
        ),
    ],
)
def test_a_new_patch_joins_the_others(
    load, apply, edit, write, new_forge, tmp_path, listed, name, written
):
    write("fixes/first.patch", diff())
    series = write("fixes/ours.series", "# Ours\r\nfirst.patch -p1")
    load(listed)
    tree = edit(name)
    (tree.root / "llvm/lib/a.txt").write_text("three\n")
    assert saving.save(new_forge(), tree).written == [tmp_path / path for path in written]
    assert [state.name for state in apply().states] == ["first", name]
    assert changes(apply()) == {"llvm/lib/a.txt": "three"}
    assert series.read_bytes().startswith(b"# Ours\r\nfirst.patch -p1")
    assert listed.strip("[]{}") in (tmp_path / "r.yaml").read_text()
