"""The overlay's decisions, on a graph small enough to check by eye."""

import copy

import msgspec
import pytest

from rocforge.toolchain import archives
from rocforge.toolchain.overlay import pch, plan
from rocforge.toolchain.overlay.graph import Compile, Graph
from rocforge.toolchain.overlay.scan import parse_make_rules

UNITS = ["a.o", "b.o", "hidden.o", "static.o", "dynamic.o"]
GRAPH = Graph(
    compiles={name: Compile(name.replace(".o", ".cpp"), "cc") for name in UNITS},
    archives={"lib/libA.a": ["a.o"], "lib/libB.a": ["b.o"], "lib/libHidden.a": ["hidden.o"]},
    links={
        "lib/libAll.so": ["cc", "a.o", "b.o"],
        "bin/static": ["cc", "static.o", "lib/libA.a", "lib/libHidden.a"],
        "bin/dynamic": ["cc", "dynamic.o", "lib/libAll.so"],
    },
)
BASELINE = plan.Baseline(
    files=[],
    includes={},
    shipped={},
    installed=["lib/libA.a", "lib/libB.a", "lib/libAll.so", "bin/static", "bin/dynamic"],
    prebuilt={"a.o": "lib/libA.a", "b.o": "lib/libB.a"},
)


@pytest.fixture
def graph():
    return copy.deepcopy(GRAPH)


def planned(graph, *reached, baseline=BASELINE, old=GRAPH):
    return plan.make(baseline, old, graph, plan.stale_objects(old, graph, reached))


def test_a_file_that_nothing_reads_rebuilds_nothing(graph):
    assert planned(graph, "README.md") == plan.Plan(set(), [], [], [], [], set())


def test_every_holder_of_a_stale_object_is_remade_with_what_the_base_lacks(graph):
    todo = planned(graph, "a.cpp")
    assert todo.compile == ["a.o", "hidden.o", "static.o"]
    assert set(todo.archive) == {"lib/libA.a", "lib/libHidden.a"}
    assert set(todo.link) == {"lib/libAll.so", "bin/static"}


def test_a_shared_library_is_linked_before_its_users(graph):
    links = planned(graph, "a.cpp", "dynamic.cpp").link
    assert links.index("lib/libAll.so") < links.index("bin/dynamic")


def test_a_changed_command_is_a_change(graph):
    graph.compiles["b.o"] = Compile("b.cpp", "cc -DNEW")
    assert planned(graph).compile == ["b.o"]


def test_an_exported_library_is_added_and_a_dropped_tool_removed(graph):
    graph.compiles["new.o"] = Compile("new.cpp", "cc")
    graph.archives["lib/libNew.a"] = ["new.o"]
    graph.exported["llvm"] = ["lib/libNew.a"]
    del graph.links["bin/static"]
    todo = planned(graph)
    assert (todo.compile, todo.archive) == (["new.o"], ["lib/libNew.a"])
    assert todo.remove == ["bin/static"]


def test_make_rules_are_unescaped_and_normalised():
    text = "a.o: /my\\ home/a.cpp \\\n  /x/../y/\\#$$.h\nb.o: /b.cpp\n"
    assert dict(parse_make_rules(text)) == {"a.o": ["/my home/a.cpp", "/y/#$.h"], "b.o": ["/b.cpp"]}


def test_a_file_gets_only_precompiled_headers_that_cannot_change_its_meaning(write, tmp_path):
    core, rocdl = "src/mlir/Core.h", "src/mlir/ROCDL.h"
    write(core, "#ifdef FAST\n#endif\n")
    write(rocdl, "")

    def unit(reads, *flags, text="#include <x>\n"):
        return pch.Unit(write(f"{len(text)}.cpp", text).name, ["cc", *flags], reads)

    both = [core, rocdl]
    units = {
        "core": unit([core]),
        "one": unit(both),
        "two": unit(both, "-DUNSEEN"),
        "three": unit(both, "-O0"),
        "macro": unit(both, "-DFAST"),
        "hidden": unit(both, "-fvisibility=hidden"),
        "defines": unit(both, text="#include <x>\n#define FAST\n#include <y>\n"),
    }
    chain = pch.choose(units, {core: 10**7, rocdl: 10**7}, tmp_path)
    users = [{name for name in units if header.fits(units[name], tmp_path)} for header in chain]
    assert [header.reads for header in chain] == [(core,), (core, rocdl)]
    assert users == [{"core", "one", "two", "three"}, {"one", "two", "three"}]
    assert chain[0].flags == ("cc",)


def test_a_batch_is_recompiled_whole_or_not_at_all(graph):
    graph.archives["lib/libA.a"] = ["a.o", "hidden.o"]
    baseline = msgspec.structs.replace(
        BASELINE,
        installed=[*BASELINE.installed, "lib/libHidden.a"],
        prebuilt=BASELINE.prebuilt | {"hidden.o": "lib/libA.a"},
        batched={"lib/libA.a": [["hidden.o", "a.o"]]},
    )

    def compiled(source):
        return planned(graph, source, baseline=baseline, old=graph).compile

    assert compiled("a.cpp") == ["a.o", "hidden.o", "static.o"]
    assert compiled("static.cpp") == ["static.o"]


def test_an_archives_members_are_matched_with_its_objects():
    sources = {"x/a.cpp.o": "a.cpp", "x/b.cpp.o": "b.cpp", "y/a.cpp.o": "y/a.cpp"}
    batches = {"X-1.cpp.o": ["b.cpp", "a.cpp"]}
    matched = archives.match(["a.cpp.o", "X-1.cpp.o"], sources, batches)
    assert matched == [["y/a.cpp.o"], ["x/b.cpp.o", "x/a.cpp.o"]]
    assert archives.match(["X-1.cpp.o"], sources, batches) is None
    assert archives.match(["a.cpp.o", "a.cpp.o", "b.cpp.o"], sources, {}) is None
