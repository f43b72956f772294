import quopri

import pytest

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.inputs import patches, recipes, sources
from rocforge.inputs.patches import diffs, stack


def diff(old, new, name="mlir/a.txt"):
    return f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-{old}\n+{new}\n"


@pytest.fixture
def apply(new_forge, write):
    """Applies plain patch files, or folders by path, to a source whose files all say `one`."""
    for name in ("mlir/a.txt", "mlir/b.txt", "llvm/c.txt"):
        write(f"source/{name}", "one\n")

    def apply(*texts, listed=()):
        names = [*listed, *(write(f"p{n}.patch", text).name for n, text in enumerate(texts))]
        text = f"llvm: 22.1.8\nsource: {{path: source}}\npatches: [{', '.join(names)}]"
        forge, recipe = new_forge(), recipes.load(str(write("r.yaml", text)))
        return stack.apply(forge, sources.fetch(forge, recipe.spec.source), patches.load(recipe))

    return apply


def statuses(result):
    return [state.status for state in result.states]


def test_patches_apply_in_order_and_leave_the_source_alone(apply):
    result = apply(diff("one", "two"), diff("two", "three"), diff("one", "two", "llvm/c.txt"))
    assert statuses(result) == ["applies"] * 3
    assert (result.tree / "mlir/a.txt").read_text() == "three\n"
    assert (result.pristine / "mlir/a.txt").read_text() == "one\n"


def test_a_conflict_is_left_out_whole_and_fails_a_build(apply):
    result = apply(diff("one", "two", "mlir/b.txt") + diff("other", "two"), diff("zero", "one"))
    assert statuses(result) == ["conflicts", "upstream"]
    assert (result.tree / "mlir/b.txt").read_text() == "one\n"
    with pytest.raises(UsageError, match=r"p0 does not apply: .*mlir/a\.txt:1"):
        result.require_no_conflicts()


def test_every_hunk_that_conflicts_is_named(apply, write):
    write("source/mlir/long.txt", "a\nb\nc\nd\ne\nf\ng\nerror: h\ni\n")
    hunks = "@@ -1,2 +1,2 @@\n-a\n+A\n b\n@@ -4,2 +4,2 @@\n-x\n+X\n e\n"
    hunks += "@@ -8,2 +8,2 @@\n error: h\n-y\n+Y\n"
    text = f"--- a/mlir/long.txt\n+++ b/mlir/long.txt\n{hunks}{diff('a', 'b', 'mlir/gone.txt')}"
    (state,) = apply(text).states
    assert [(c.file, c.line, c.hunk) for c in state.conflicts] == [
        ("mlir/long.txt", 4, 2),
        ("mlir/long.txt", 8, 3),
        ("mlir/gone.txt", 0, 0),
    ]
    assert state.detail.startswith("mlir/long.txt:4: hunk 2 of 3 does not fit; ")


VARIANTS = """
purpose: x
variants:
  - {has: {mlir/a.txt: done}, upstream: it has landed}
  - {lacks: {llvm/c.txt: one}, not_applicable: no back end}
  - {has: {mlir/a.txt: old}, patch: old.patch}
  - {lacks: {mlir/a.txt: alien}, patch: new.patch}
  - {lacks: {mlir/a.txt: alien}, patch: newer.patch}
"""


@pytest.mark.parametrize(
    ("file", "text", "status", "variant"),
    [
        ("mlir/a.txt", "done", "upstream", ""),
        ("llvm/c.txt", "", "not-applicable", ""),
        ("mlir/a.txt", "old", "applies", "old.patch"),
        ("mlir/a.txt", "new", "applies", "new.patch"),
        ("mlir/a.txt", "newer", "applies", "newer.patch"),
        ("mlir/a.txt", "newest", "conflicts", "new.patch"),
        ("mlir/a.txt", "alien", "not-applicable", ""),
    ],
)
def test_the_tree_chooses_the_variant(apply, write, file, text, status, variant):
    write("fix/patch.yaml", VARIANTS)
    for name in ("old", "new", "newer"):
        write(f"fix/{name}.patch", diff(name, "fixed"))
    write(f"source/{file}", f"{text}\n")
    result = apply(listed=["./fix"])
    assert [(state.status, state.variant) for state in result.states] == [(status, variant)]
    assert ((result.tree / "mlir/a.txt").read_text() == "fixed\n") == (status == "applies")
    assert len(result.applied) == (status == "applies")  # which is whose probes run


def test_a_change_to_any_variant_or_condition_changes_the_key(write):
    def sha256(text, newer):
        for name in ("old", "new", "newer"):
            write(f"fix/{name}.patch", diff(name, newer if name == "newer" else "fixed"))
        return patches.read(write("fix/patch.yaml", text).parent).sha256

    changed = VARIANTS.replace("done", "finished")
    assert len({sha256(VARIANTS, "a"), sha256(VARIANTS, "b"), sha256(changed, "a")}) == 3


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("{patch: p.patch, upstream: x}", "patch.yaml:2: .*exactly one"),
        ("{has: {../secret: x}, patch: p.patch}", "relative path"),
        ("{patch: p.patch, probes: [absent.mlir]}", "names the probe absent.mlir"),
    ],
)
def test_a_bad_variant_is_named(write, variant, message):
    with pytest.raises(UsageError, match=message):
        patches.read(write("fix/patch.yaml", f"purpose: x\nvariants: [{variant}]").parent)


@pytest.fixture
def mailbox(git, write, tmp_path):
    """A cover letter and three commits: two edit one line, and the last renames its file."""
    folder = write("repo/mlir/a.txt", "one\n").parent.parent
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    for text in ("two", "three"):
        write("repo/mlir/a.txt", f"{text}\n")
        git(folder, "commit", "-am", f"Say {text}")
    git(folder, "mv", "mlir/a.txt", "mlir/z.txt")
    git(folder, "commit", "-m", "Move")
    return git(folder, "format-patch", "--stdout", "--cover-letter", "-3")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_mailbox_applies_commit_by_commit(apply, mailbox, newline):
    tree = apply(mailbox.replace("\n", newline)).tree
    assert ((tree / "mlir/z.txt").read_text(), (tree / "mlir/a.txt").exists()) == ("three\n", False)


def test_a_mailbox_whose_first_commit_has_landed_gives_the_rest(apply, mailbox, write):
    write("source/mlir/a.txt", "two\n")
    result = apply(mailbox)
    assert result.states[0].detail == "1 of its 3 commits upstream already"
    assert (result.tree / "mlir/z.txt").read_text() == "three\n"


def test_a_conflict_late_in_a_mailbox_leaves_all_of_it_out(apply, mailbox, write):
    write("source/mlir/z.txt", "taken\n")
    result = apply(mailbox)
    assert [(c.file, c.commit) for c in result.states[0].conflicts] == [("mlir/z.txt", "Move")]
    assert (result.tree / "mlir/a.txt").read_text() == "one\n"


def test_a_checkout_with_crlf_takes_an_ordinary_patch(apply, write):
    write("source/mlir/a.txt", "zero\r\none\r\n")
    result = apply("--- a/mlir/a.txt\n+++ b/mlir/a.txt\n@@ -1,2 +1,2 @@\n zero\n-one\n+two\n")
    assert (result.tree / "mlir/a.txt").read_text() == "zero\ntwo\n"


LINK = """diff --git a/mlir/link b/mlir/link
new file mode 120000
--- /dev/null
+++ b/mlir/link
@@ -0,0 +1 @@
+{}
\\ No newline at end of file
"""


@pytest.mark.parametrize("made_by", ["source", "earlier patch", "same patch"])
def test_a_patch_cannot_write_through_a_link(apply, write, tmp_path, made_by):
    outside = write("outside/file", "one\n").parent
    link, change = LINK.format(outside), diff("one", "two", "mlir/link/file")
    change += "--- /dev/null\n+++ b/mlir/link/new\n@@ -0,0 +1 @@\n+x\n"
    if made_by == "same patch":
        assert statuses(apply(link + change)) == ["conflicts"]
    elif made_by == "source":  # a linked folder is copied, and the copy is patched
        (tmp_path / "source/mlir/link").symlink_to(outside)
        assert (apply(change).tree / "mlir/link/file").read_text() == "two\n"
    else:
        with pytest.raises(UsageError, match="outside the source"):
            apply(link, change)
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"file": "one\n"}


def test_a_patch_has_a_size_limit(apply, monkeypatch):
    monkeypatch.setattr(diffs, "MAX_BYTES", 20)
    with pytest.raises(UsageError, match="larger than the limit of 20 bytes"):
        apply(diff("one", "two"))


@pytest.mark.parametrize(
    "text",
    [
        diff("one", "two").replace("\n", "\r\n"),
        "\ufeff" + diff("one", "two"),
        diff("one", "two").rstrip(),
        f"From: A <a@example.invalid>\nSubject: [PATCH] x\n\n---\n{diff('one', 'two')}-- \n2.39\n",
        diff("one", "two").replace("\n", "\r\n").encode("utf-16"),
        b"Subject: x\nContent-Transfer-Encoding: quoted-printable\n\n"
        + quopri.encodestring(diff("one", "two").encode(), quotetabs=True),
    ],
    ids=["crlf", "bom", "no-final-newline", "mail", "powershell", "quoted-printable"],
)
def test_a_patch_as_people_save_it(apply, text):
    assert (apply(text).tree / "mlir/a.txt").read_bytes() == b"two\n"


def test_neither_a_repository_around_nor_autocrlf_matters(apply, tmp_path, write, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write("gitconfig", "[core]\nautocrlf = true\n")))
    process.run(["git", "init", tmp_path])
    process.run(["git", "config", "core.autocrlf", "true"], cwd=tmp_path)
    text = "diff --git a/mlir/a.txt b/mlir/a.txt\n" + diff("one", "two")
    assert (apply(text).tree / "mlir/a.txt").read_bytes() == b"two\n"


def test_both_names_of_a_renamed_file_count(write):
    text = b"diff --git a/llvm/x b/mlir/x\nrename from llvm/x\nrename to mlir/x\n"
    assert stack.touched_files(patches.read(write("move.patch", text))) == ["llvm/x", "mlir/x"]


@pytest.mark.parametrize(
    ("texts", "listed", "message"),
    [
        (["just words"], [], "p0 is not a valid patch"),
        ([diff("one", "two", "mlir/../../x")], [], "outside the source|not a valid patch"),
        ([], ["ds-read"], "there is no patch ds-read"),
        ([], ["absent.patch"], "cannot read the patch"),
        ([], ["ds-read-tr", "ds-read-tr"], "twice"),
    ],
)
def test_a_bad_patch_is_named(apply, texts, listed, message):
    with pytest.raises(UsageError, match=message):
        apply(*texts, listed=listed)


@pytest.mark.parametrize("order", [[0], [1], [2], [2, 1, 0]])
def test_the_bundled_patches_do_not_depend_on_each_other(forge, order):
    recipe = recipes.load()
    chosen = [patches.load(recipe)[n] for n in order]
    result = stack.apply(forge, sources.fetch(forge, recipe.spec.source), chosen)
    assert statuses(result) == ["applies"] * len(order)
