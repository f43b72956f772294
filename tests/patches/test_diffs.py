"""The reader of diffs and the judge of what has landed, on diffs that difflib makes."""

import difflib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rocforge.inputs.patches import diffs, fitting

# Few and awkward, so that lines repeat and look like the headers of a diff.
LINES = st.lists(
    st.sampled_from(["a();", "b(1, 2);", "}", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\ x"]),
    max_size=14,
)
FRAGMENTS = st.sampled_from(
    [
        b"From 0 Mon Sep 17 00:00:00 2001\n",
        b"From: =?utf-8?q?=FF?= <\n",
        b"Subject: [PATCH] \xff\n",
        b"Content-Type: multipart/mixed; boundary=x\n",
        b"Content-Transfer-Encoding: base64\n",
        b"--x\n",
        b"\n",
        b'--- "a/\\303"\n+++ b/f\n',
        b"@@ -1,2 +1,99999 @@\n",
        b"@@ -0,0 +0,0 @@\n",
        b"+x\n",
        b" x\n",
    ]
)
quickly = settings(max_examples=100, deadline=None, database=None)


def text_of(lines):
    return [f"{line}\n" for line in lines]


def diff(old, new):
    return "".join(difflib.unified_diff(text_of(old), text_of(new), "a/f", "b/f")).encode()


def has_landed(change, lines):
    fits = fitting.fit(change, lambda name: "".join(text_of(lines)).encode())
    return bool(fits) and all(fit.landed and not fit.conflicts and not fit.diff for fit in fits)


@quickly
@given(LINES, LINES)
def test_the_hunks_that_are_read_turn_the_old_file_into_the_new(old, new):
    assume(old != new)
    (file,) = diffs.files(diff(old, new))
    lines = [line.encode() for line in text_of(old)]
    for hunk in reversed(file.hunks):
        lines[hunk.old_start : hunk.old_start + len(hunk.old)] = hunk.new
    assert (file.old, file.new, lines) == ("f", "f", [line.encode() for line in text_of(new)])


@quickly
@given(LINES, LINES)
def test_a_change_has_never_landed_in_the_file_that_it_was_made_for(old, new):
    assert not has_landed(diff(old, new), old)


@quickly
@given(LINES, LINES)
def test_a_change_is_made_rightly_to_its_own_file_or_not_at_all(old, new):
    assume(old != new)
    (fit,) = fitting.fit(diff(old, new), lambda name: "".join(text_of(old)).encode())
    assert fit.conflicts or fit.content == "".join(text_of(new)).encode()


@quickly
@given(st.lists(FRAGMENTS | st.binary(max_size=8), max_size=12).map(b"".join))
def test_any_bytes_can_be_read_and_judged(text):
    for commit in diffs.commits(text):
        assert diffs.files(commit.diff) == diffs.files(diffs.commits(commit.diff)[0].diff)
        assert not has_landed(commit.diff, ["unrelated"])


TOP, BOTTOM = ["int f(int x) {", "  prepare(x);"], ["  return x;", "}"]
CHECK = ["  if (x < 0 || x > limit)", '    fail("out of range");']


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([*TOP, *CHECK, *BOTTOM], True),
        ([*TOP, 'if (x < 0 ||  x > limit) fail("out of range");', *BOTTOM], True),
        ([*TOP, *CHECK, "  log(x);", *BOTTOM], True),
        (["long f(long x) {", *CHECK, *BOTTOM], True),
        ([*TOP, CHECK[0], "    abort();", *BOTTOM], False),
        ([*TOP, "  log(x);", *BOTTOM, "void g() {", *CHECK, "}"], False),
    ],
    ids=["as-is", "reformatted", "new-below", "new-above", "differently", "elsewhere"],
)
def test_what_counts_as_landed(lines, expected):
    assert has_landed(diff([*TOP, *BOTTOM], [*TOP, *CHECK, *BOTTOM]), lines) == expected


def test_a_replacement_has_not_landed_while_the_old_line_is_there():
    change = diff([*TOP, "  old(x);", *BOTTOM], [*TOP, *CHECK, *BOTTOM])
    assert not has_landed(change, [*TOP, *CHECK, "  old(x);", *BOTTOM])


def test_an_addition_that_would_apply_twice_has_landed():
    def op(name):
        return [f"def {name} {{", "  let pure = 1;", "}", ""]

    hunk = [f" {line}" for line in op("A")[1:]] + [f"+{line}" for line in op("B")] + [" def C {"]
    change = "".join(text_of(["--- a/f", "+++ b/f", "@@ -2,4 +2,8 @@", *hunk])).encode()
    assert has_landed(change, [*op("A"), *op("B"), *op("C")])
