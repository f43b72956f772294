"""Makes random changes to repeated code in LLVM's files, and so knows each patch's true state."""

import itertools
import os
import random
import re
from collections import Counter

import pytest

from rocforge.core import process
from rocforge.inputs import patches, recipes, sources
from rocforge.inputs.patches import diffs, judging

FILES = [
    "mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td",
    "mlir/include/mlir/Dialect/Arith/IR/ArithOps.td",
    "mlir/lib/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.cpp",
    "mlir/lib/Dialect/SPIRV/IR/CastOps.cpp",
    "mlir/lib/Conversion/MathToLLVM/MathToLLVM.cpp",
    "mlir/lib/Dialect/Arith/IR/ArithOps.cpp",
    "mlir/lib/Dialect/Index/IR/IndexOps.cpp",
    "mlir/lib/Dialect/SPIRV/IR/GroupOps.cpp",
    "mlir/test/Conversion/GPUToROCDL/gpu-to-rocdl.mlir",
    "mlir/test/Dialect/GPU/invalid.mlir",
]
# The options of `git diff`, and whether the ids and function names stay. `diff -u` has neither.
FORMS = {"git": ("-U3", True), "git -U0": ("-U0", True), "diff -u": ("-U3", False)}
# At least this share of the answers is not `conflicts`, by the form of the diff and the tree.
# Two in three changes are to repeated code, and an edit to a hunk's context is meant to conflict.
FLOORS = {
    "git": {"same": 1, "moved": 0.75, "edited": 0.15},
    "git -U0": {"same": 1, "moved": 0.3, "edited": 0.03},
    "diff -u": {"same": 0.97, "moved": 0.25, "edited": 0.05},
}
TREES_PER_SEED = 450


@pytest.fixture(scope="module")
def originals(forge):
    source = sources.fetch(forge, recipes.load().spec.source)
    root = sources.unpack(forge, source, ["cmake", "llvm", "mlir"])
    return [diffs.split_lines((root / name).read_bytes()) for name in FILES]


def repeated_places(lines):
    """The lines in the midst of four that stand elsewhere too."""
    runs = [tuple(lines[n : n + 4]) for n in range(len(lines) - 4)]
    counts = Counter(runs)
    return [n + 2 for n, run in enumerate(runs) if counts[run] > 1 and len(b"".join(run)) > 40]


def changed(rng, lines, places):
    """With up to three changes. An added line is new, or one that the file has elsewhere."""
    result, first = list(lines), rng.choice(places)
    others = [n for n in places if abs(n - first) < rng.choice([40, 5000])]
    for at in sorted({first, *rng.choices(others, k=rng.choice([0, 0, 1, 2]))}, reverse=True):
        new = [b"  if (failed(check(op, %d))) return failure();\n" % rng.randrange(3)]
        added = rng.choice([new, new, [rng.choice([x for x in lines if x.startswith(b"  ")])]])
        removed, added = rng.choice([(0, added), (1, added), (rng.randint(1, 3), [])])
        result[at : at + removed] = added
    return result


def with_fixed_twin(rng, old, new):
    """Both files, with the first change also made where the code is alike."""
    at = next(n for n, (a, b) in enumerate(zip(old, [*new, b""], strict=False)) if a != b)
    twins = [n for n in range(2, at - 8) if old[n - 2 : n + 1] == old[at - 2 : at + 1]]
    if not twins:
        return old, new
    twin = rng.choice(twins)
    return [[*lines[:twin], new[at], *lines[twin:]] for lines in (old, new)]


def diff_of(folder, old, new, form):
    context, is_gits = FORMS[form]
    for side, lines in (("a", old), ("b", new)):
        (folder / side).mkdir(exist_ok=True)
        (folder / side / "f").write_bytes(b"".join(lines))
    command = ["git", "diff", "--no-index", "--no-prefix", context, "--output=p.patch", "a", "b"]
    process.run(command, cwd=folder, env={"GIT_CONFIG_GLOBAL": os.devnull}, check=False)
    text = (folder / "p.patch").read_bytes()
    if not is_gits:
        text = re.sub(rb"(?m)^(@@ .*? @@).*", rb"\1", text[text.index(b"--- ") :])
        (folder / "p.patch").write_bytes(text)
    return text


def marked_file(old, diff):
    """The whole file as one hunk, from which it follows both with the change and without."""
    marked, done = [], 0
    for hunk in diffs.files(diff)[0].hunks:
        marked += [*(b" " + line for line in old[done : hunk.old_start]), *hunk.lines]
        done = hunk.old_start + len(hunk.old)
    return marked + [b" " + line for line in old[done:]]


def moved(rng, marked, has_ids):
    """With comments between the hunks: with ids, often so many that a twin gets a hunk's line."""
    changes = [n for n, line in enumerate(marked) if not line.startswith(b" ")]
    free = [n for n in range(len(marked)) if all(abs(n - each) > 4 for each in changes)]
    first = changes[0]
    twins = [first - n for n in range(3, first) if marked[n - 3 : n] == marked[first - 3 : first]]
    result = list(marked)
    for at in sorted([0, *rng.sample(free, rng.randrange(3))], reverse=True):
        count = rng.choice(
            [rng.randint(1, 9), rng.randint(10, 300), *(twins[-1:] if has_ids else [])]
        )
        result[at:at] = [b" // Line %d of a remark.\n" % n for n in range(count)]
    return result


def edited(rng, marked):
    """With a line of some hunk's context changed, removed, or given a new neighbour."""
    changes = [n for n, line in enumerate(marked) if not line.startswith(b" ")]
    near = [
        n
        for n, line in enumerate(marked)
        if line.startswith(b" ") and any(abs(n - each) <= 3 for each in changes)
    ]
    at = rng.choice(near)
    edits = [[marked[at][:-1] + b" // why\n"], [b"   note();\n", marked[at]]]
    # To remove a line like one that the patch removes would be to land it.
    if all(marked[n][1:].strip() != marked[at].strip() for n in changes):
        edits.append([])
    other = rng.choice(edits)
    return [*marked[:at], *other, *marked[at + 1 :]]


def side(marked, left_out):
    return b"".join(line[1:] for line in marked if not line.startswith(left_out))


def fits_by_chance(diff, marked):
    """Whether a twin has come to a hunk's very line. Only a diff with ids can tell."""
    files = [diffs.split_lines(side(marked, sign)) for sign in (b"+", b"-")]
    return any(
        tuple(lines[start : start + len(image)]) == image
        for hunk in diffs.files(diff)[0].hunks
        for start, image in ((hunk.old_start, hunk.old), (hunk.new_start, hunk.new))
        for lines in files
    )


def cases(rng, originals, folder):
    """The form of p.patch, the kind of tree, and that tree's file without and with the change."""
    while True:
        old, form = rng.choice(originals), rng.choice(list(FORMS))
        is_repeated, has_ids = rng.random() < 2 / 3, FORMS[form][1]
        new = changed(rng, old, repeated_places(old) if is_repeated else range(20, len(old)))
        if new == old:
            continue
        if is_repeated and rng.random() < 0.3:
            old, new = with_fixed_twin(rng, old, new)
        diff = diff_of(folder, old, new, form)
        marked = marked_file(old, diff)
        assert (side(marked, b"+"), side(marked, b"-")) == (b"".join(old), b"".join(new))
        shifted = moved(rng, marked, has_ids)
        if not has_ids and fits_by_chance(diff, shifted):
            continue
        trees = {"same": marked, "moved": shifted}
        trees["edited"] = edited(rng, rng.choice([marked, shifted]))
        for kind, tree in trees.items():
            yield form, kind, side(tree, b"+"), side(tree, b"-")


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in range(1, 9))]
)
def test_a_state_is_true_or_else_a_conflict(originals, new_forge, tmp_path, seed):
    store, file = new_forge().store, tmp_path / "tree/f"
    file.parent.mkdir()
    total, decided = Counter(), Counter()
    stream = cases(random.Random(seed), originals, tmp_path)
    for form, kind, without, with_change in itertools.islice(stream, TREES_PER_SEED):
        patch = patches.read(tmp_path / "p.patch")
        for truth, content in (("applies", without), ("upstream", with_change)):
            file.write_bytes(content)
            status = judging.apply_one(store, patch, file.parent, file.parent.joinpath).status
            is_as_expected = file.read_bytes() == (with_change if status == truth else content)
            assert status in (truth, "conflicts"), f"{form}, {kind}: see {tmp_path}"
            assert is_as_expected, f"{form}, {kind}: applied to another place in {tmp_path}"
            total[form, kind] += 1
            decided[form, kind] += status == truth
    shares = {key: round(decided[key] / total[key], 2) for key in sorted(total)}
    print(shares)
    assert all(share >= FLOORS[form][kind] for (form, kind), share in shares.items()), shares
