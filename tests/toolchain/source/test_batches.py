"""Which files may be compiled as one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocforge.toolchain.source import outline, unity


@pytest.fixture
def read(write):
    return lambda text: outline.outline(write("file.cpp", text))


@pytest.mark.parametrize(
    ("code", "private"),
    [
        ("static int count(int of) { int local; }", {"count"}),
        ('static cl::opt<bool> Verbose(cl::desc("{"), cl::init(false));', {"Verbose"}),
        ("static const char *const Names[] = {a, b};", {"Names"}),
        (
            "namespace { struct Pass : Base<Pass> { void run(); }; int helper(); }",
            {"Pass", "helper"},
        ),
        ("template <class T> static T twice(T x) { return x; }", {"twice"}),
        ("using Map = DenseMap<int, int>;\nenum class Kind { A };", {"Map", "Kind"}),
        ('STATISTIC(NumFolded, "folded");', {"NumFolded"}),
        ("namespace llvm { int exported() { return '}'; } }", set()),
        ("const Foo &Bar::get() const { return foo; } // static int hidden;", set()),
    ],
)
def test_private_names(read, code, private):
    assert read(code).declares == private


def test_a_member_or_a_qualified_name_is_no_mention(read):
    assert read("int f() { return a.b + c->d + e::g; }").mentions == {"int", "f", "return", *"ace"}


@pytest.mark.parametrize(
    ("code", "steers"),
    [
        ('#define WIDE 1\n#include "a.h"\n', True),
        ('#include "a.h"\n#define GET_OPS\n#include "Ops.cpp.inc"\n', False),
        ('#define DEBUG_TYPE "x"\n#include "a.h"\n', False),
    ],
)
def test_a_macro_before_a_header_may_steer_it(read, code, steers):
    assert read(code).directives.steers_headers == steers


def test_only_includes_that_are_always_read_count(read):
    code = '#include "a.h"\n#ifdef _WIN32\n#include <windows.h>\n#endif\n#include <vector>\n'
    assert read(code).directives.includes == ['"a.h"', "<vector>"]


def test_a_file_does_not_follow_one_whose_private_name_it_mentions(read):
    files = {
        "a": read("static int scale(int x);"),
        "b": read("int f() { return scale(1); }"),
        "c": read("int g();"),
    }
    assert unity.batches(files) == [["a", "c"]]


def test_no_file_inherits_a_namespace_that_it_did_not_open(read):
    opened = {"a": "llvm mlir", "b": "llvm", "c": "std"}
    files = {
        name: read("".join(f"using namespace {space};" for space in spaces.split()))
        for name, spaces in opened.items()
    }
    assert unity.batches(files) == [["b", "a"]]


PIECES = ["namespace ", "static ", "x", "{", "}", ";", "(", ")", "<", ">", '"', "'", "/*", "\n#if "]


@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_has_an_outline_made_of_its_own_words(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.cpp"
    path.write_text(text)
    found = outline.outline(path)
    assert all(name in text for name in found.declares | found.mentions)
