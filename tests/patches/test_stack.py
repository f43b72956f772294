import pytest

from rocforge import patches, process, recipes, sources
from rocforge.errors import UsageError
from rocforge.patches import stack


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


def test_a_folder_without_a_variant_is_not_applicable(apply, write):
    write("old/patch.yaml", "purpose: old\nversions: {19: old.patch}\n")
    assert statuses(apply(listed=["./old"])) == ["not-applicable"]


@pytest.mark.parametrize(
    "text",
    [
        diff("one", "two").replace("\n", "\r\n"),
        "\ufeff" + diff("one", "two"),
        diff("one", "two").rstrip(),
        f"From: A <a@example.invalid>\nSubject: [PATCH] x\n\n---\n{diff('one', 'two')}-- \n2.39\n",
    ],
    ids=["crlf", "bom", "no-final-newline", "mail"],
)
def test_a_patch_as_people_save_it(apply, text):
    assert (apply(text).tree / "mlir/a.txt").read_bytes() == b"two\n"


def test_a_store_inside_a_repository_makes_no_difference(apply, tmp_path):
    process.run(["git", "init", tmp_path])
    process.run(["git", "config", "core.autocrlf", "true"], cwd=tmp_path)
    text = "diff --git a/mlir/a.txt b/mlir/a.txt\n" + diff("one", "two")
    assert (apply(text).tree / "mlir/a.txt").read_bytes() == b"two\n"


def test_both_names_of_a_renamed_file_count():
    text = b"diff --git a/llvm/x b/mlir/x\nrename from llvm/x\nrename to mlir/x\n"
    assert stack.touched_files(patches.Patch("move", text)) == ["llvm/x", "mlir/x"]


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
