"""Each kind of evidence for a patch's state, on git's diffs of functions that are alike."""

import contextlib
import re
import shutil

import pytest

from rocforge.core import process
from rocforge.inputs import patches
from rocforge.inputs.patches import judging

FIX = "  if (size == 0) return failure();\n"
REMARK = "// A remark.\n"


def function(name, middle="", fifth="e"):
    return f"bool {name}() {{\n  a();\n  b();\n  c();\n{middle}  d();\n  {fifth}();\n  f();\n}}\n\n"


LOAD, STORE = function("load"), function("store")
FIXED_LOAD, FIXED_STORE = function("load", FIX), function("store", FIX)


@pytest.fixture
def judge(new_forge, write, git, tmp_path):
    """Applies the diff from `old` to `new` to `tree`. Returns its state, and what the tree has."""

    def judge(old, new, tree, context=3, ids=True, names=True):
        write("a/f", old)
        write("b/f", new)
        with contextlib.suppress(process.CommandError):  # which says that they differ
            git(
                tmp_path,
                "diff",
                "--no-index",
                "--no-prefix",
                f"-U{context}",
                "--output=p",
                "a",
                "b",
            )
        text = (tmp_path / "p").read_text()
        text = text if ids else text[text.index("--- ") :]
        text = text if names else re.sub(r"(?m)^(@@ .*? @@).*", r"\1", text)
        file = write("tree/f", tree)
        state = judging.apply_one(
            new_forge().store, patches.read(write("p", text)), file.parent, file.parent.joinpath
        )
        assert state.status == "applies" or file.read_text() == tree
        return state, file.read_text()

    return judge


@pytest.mark.parametrize("context", [0, 1, 3])
@pytest.mark.parametrize("has_ids_and_names", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LOAD + STORE, LOAD + FIXED_STORE),
        (FIXED_LOAD + FIXED_STORE, FIXED_LOAD + STORE),
        (LOAD + STORE, LOAD + function("store", fifth="other")),
        (LOAD + STORE, REMARK + LOAD + STORE + "no line break"),
    ],
    ids=["adds", "removes", "replaces", "edges"],
)
def test_a_patch_applies_to_its_own_tree_and_only_once(judge, old, new, context, has_ids_and_names):
    form = (context, has_ids_and_names, has_ids_and_names)
    assert judge(old, new, old, *form)[1] == new
    state, _ = judge(old, new, new, *form)
    assert state.status in (
        ["upstream"] if has_ids_and_names or context else ["upstream", "conflicts"]
    )


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("shift", [1, 9, 10, 200])  # 9 and 10 bring the twin to the hunk's line
@pytest.mark.parametrize("twin", [LOAD, FIXED_LOAD])
def test_the_function_name_tells_twins_apart(judge, twin, shift, ids):
    old, new, top = twin + STORE, twin + FIXED_STORE, REMARK * shift
    assert judge(old, new, top + old + REMARK, ids=ids)[1] == top + new + REMARK
    assert judge(old, new, top + new + REMARK, ids=ids)[0].status == "upstream"


def test_a_function_may_move_past_another_or_get_a_parameter(judge):
    old, new = LOAD + STORE, FIXED_LOAD + function("store", fifth="other")
    swapped = function("store", fifth="other") + FIXED_LOAD
    assert judge(old + "x\n", new + "x\n", STORE + LOAD + "x\n", context=1)[1] == swapped + "x\n"
    tree = old.replace("store()", "store(int n)")
    assert judge(old, LOAD + FIXED_STORE, tree)[1].endswith(FIXED_STORE.partition("\n")[2])


def test_a_look_alike_that_opens_the_next_function_is_no_rival(judge):
    def op(name, middle=""):
        return f"def {name} :\n  Op<{name}>;\n  b();\n  c();\n{middle}  d();\n  e();\n  f();\n\n"

    old, new = op("Load") + op("Store"), op("Load", FIX) + op("Store")
    assert judge(old, new, REMARK + old, ids=False)[1] == REMARK + new


def test_the_order_of_the_hunks_tells_twins_apart(judge):
    old, new = LOAD + STORE, FIXED_LOAD + FIXED_STORE
    assert judge(old, new, REMARK + old, context=2, ids=False, names=False)[1] == REMARK + new


def test_the_distance_to_another_hunk_tells_twins_apart(judge):
    top = "#include <a>\n#include <b>\n#include <c>\n"
    old, new = top + LOAD + STORE, top.replace("<b>", "<new>") + LOAD + FIXED_STORE
    assert judge(old, new, REMARK + old, context=1, ids=False, names=False)[1] == REMARK + new


@pytest.mark.parametrize("context", [0, 3])
def test_the_ids_prove_the_place_below_lines_that_were_added(judge, context):
    old, new = LOAD + STORE, LOAD + FIXED_STORE
    assert judge(old, new, REMARK * 9 + old, context, names=False)[1] == REMARK * 9 + new
    assert judge(old, new, REMARK * 9 + new, context, names=False)[0].status == "upstream"


def test_where_nothing_tells_twins_apart_both_are_named(judge):
    state, _ = judge(LOAD + STORE, LOAD + FIXED_STORE, REMARK + LOAD + STORE, 3, False, False)
    assert "is ambiguous: it would apply at line 3, but it would apply at line 12" in state.detail
    assert "patch.edit" in state.detail


@pytest.mark.parametrize("names", [True, False])
@pytest.mark.parametrize("store", [function("store", FIX, "other"), function("store", "", "other")])
def test_a_twin_is_not_patched_because_the_right_place_has_changed(judge, store, names):
    state, _ = judge(LOAD + STORE, LOAD + FIXED_STORE, REMARK * 30 + LOAD + store, names=names)
    assert state.status == ("upstream" if names and FIX in store else "conflicts")


def test_a_twin_is_not_patched_because_the_right_place_is_gone(judge):
    state, _ = judge(LOAD + STORE, FIXED_LOAD + STORE, STORE)
    assert "does not fit in `bool load() {`: it would apply at line 2" in state.detail


@pytest.mark.parametrize("names", [True, False])
@pytest.mark.parametrize(
    "store",
    [
        function("store", fifth="other"),
        function("store", f"//{FIX}"),
        function("store", f"/*\n{FIX}*/\n"),
        function("store", f"#if 0\n{FIX}#endif\n"),
    ],
    ids=["twin", "comment", "block-comment", "disabled"],
)
def test_a_missing_change_is_not_upstream(judge, store, names):
    state, _ = judge(FIXED_LOAD + STORE, FIXED_LOAD + FIXED_STORE, FIXED_LOAD + store, names=names)
    assert state.status == "conflicts"


def test_white_space_within_a_string_counts(judge):
    new = function("load", '  print("the size is", size, "bytes", more);\n')
    assert judge(LOAD, new, new.replace("size is", "size  is"))[0].status == "conflicts"


def test_without_context_a_twin_line_is_not_removed_or_taken_for_the_change(judge):
    both, one = FIXED_LOAD + FIXED_STORE, FIXED_LOAD + STORE
    assert judge(both, one, REMARK + one, 0, False, False)[0].status == "conflicts"
    assert judge(one, both, REMARK + one + REMARK, 0)[0].status == "conflicts"


def test_a_patch_of_which_a_part_has_landed_says_which(judge):
    state, _ = judge(LOAD + STORE, FIXED_LOAD + FIXED_STORE, FIXED_LOAD + STORE, context=1)
    assert state.detail == "f:4: hunk 1 of 2 is there already, at line 4"


def move(folder):
    (folder / "f").rename(folder / "g é")


def move_and_edit(folder):
    (folder / "f").unlink()
    (folder / "g é").write_text(FIXED_LOAD + STORE)


CHANGES = {
    "new": [lambda folder: (folder / "g").write_text("new")],
    "empty": [lambda folder: (folder / "g").touch()],
    "emptied": [lambda folder: (folder / "f").write_text("")],
    "deleted": [lambda folder: (folder / "f").unlink()],
    "binary": [lambda folder: (folder / "f").write_bytes(b"\0\1")],
    "mode": [lambda folder: (folder / "f").chmod(0o755)],
    "link": [lambda folder: (folder / "g").symlink_to("f")],
    "moved": [move],
    "moved and edited": [move_and_edit],
    "mailbox": [
        lambda folder: (folder / "f").write_text(FIXED_LOAD + STORE),
        lambda folder: (folder / "f").write_text(function("load", "  better();\n") + STORE),
        move,
    ],
}


@pytest.mark.parametrize("name", CHANGES)
def test_every_kind_of_change_applies_and_is_then_upstream(new_forge, write, git, tmp_path, name):
    folder = write("repo/f", LOAD + STORE).parent
    tree = shutil.copytree(folder, tmp_path / "tree")
    git(folder, "init")
    for change in [lambda folder: None, *CHANGES[name]]:
        change(folder)
        git(folder, "add", "--all")
        git(folder, "commit", "-m", "Change")
    mails = git(folder, "format-patch", "--stdout", f"-{len(CHANGES[name])}")
    patch, store = patches.read(write("p.patch", mails)), new_forge().store
    for expected in ("applies", "upstream"):
        assert judging.apply_one(store, patch, tree, tree.joinpath).status == expected
        git(folder, f"--work-tree={tree}", "update-index", "--refresh")
        assert git(folder, f"--work-tree={tree}", "status", "--short") == ""
