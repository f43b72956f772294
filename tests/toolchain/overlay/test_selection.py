"""The overlay goes by the text of includes. It must select all that the compiler would."""

import re

import pytest

from rocforge.core import process
from rocforge.inputs import recipes
from rocforge.toolchain.overlay import scan
from rocforge.toolchain.overlay.comparing import compared
from rocforge.toolchain.overlay.compiler import Compiler
from rocforge.toolchain.overlay.includes import Includes, spelled_in
from rocforge.toolchain.plan import resolve

BACK_END = "src/llvm/lib/Target/AMDGPU/"


def includes_among(texts, gone=()):
    spelled = {name: spelled_in(text.encode()) for name, text in texts.items()}
    return Includes(spelled, texts, ["inc", "other"], gone)


@pytest.mark.parametrize(
    "text",
    [
        '#include "x/a.h"',
        "#  include <x/a.h>",
        '#include "x//a.h"',
        '#if 0\n#include "x/a.h"\n#endif',
        '#if __has_include("x/a.h")',
        '#include "../inc/x/a.h"',
        '#define REGISTRY "x/a.h"',
        'include "x/a.h"',
    ],
)
def test_every_way_to_name_a_file_counts(text):
    found = includes_among({"lib/main.cpp": '#include "b.h"', "inc/b.h": text, "inc/x/a.h": ""})
    assert found.readers("inc/x/a.h") == {"inc/x/a.h", "inc/b.h", "lib/main.cpp"}


def test_a_header_beside_the_file_hides_the_others_until_it_is_removed():
    texts = {"lib/main.cpp": '#include "a.h"', "lib/a.h": "", "inc/a.h": ""}
    assert includes_among(texts).readers("inc/a.h") == {"inc/a.h"}
    assert "lib/main.cpp" in includes_among(texts, gone=["lib/a.h"]).readers("lib/a.h")


def test_a_new_header_that_may_hide_another_reaches_its_readers():
    texts = {"lib/main.cpp": '#include "a.h"', "inc/a.h": "", "other/a.h": ""}
    assert "lib/main.cpp" in includes_among(texts).readers("other/a.h")


@pytest.fixture(scope="module")
def tree(forge, toolchain):
    binaries = resolve(forge, recipes.load()).binaries
    with compared(forge, binaries.start, binaries.settings, binaries.stack.apply(forge)) as both:
        yield both.new


def missed(tree, names):
    """What clang says that these objects read, and the overlay does not."""
    compiler = Compiler(tree)
    compiler.generate_for(names)
    sources = {name: tree.graph.compiles[name].source for name in names}
    with tree.work.forge.step("Scan") as step:
        commands = {name: [*compiler.flags(name), sources[name]] for name in names}
        exact = scan.dependencies(step, tree.work, commands)
    ours = {n: {file for file in exact[n] if file.startswith(("src/", "build/"))} for n in names}
    assert all(sources[name] in ours[name] for name in names)
    readers = {file: tree.includes.readers(file) for file in set().union(*ours.values())}
    return {
        (sources[n], file) for n in names for file in ours[n] if sources[n] not in readers[file]
    }


def objects_of(tree, pattern):
    return [name for name, unit in tree.graph.compiles.items() if re.match(pattern, unit.source)]


def test_it_selects_what_clang_reads_in_a_sample(tree):
    names = objects_of(tree, r"src/(llvm/lib/(?!Target/)|lld/|mlir/lib/)")[::40]
    names += objects_of(tree, rf"{BACK_END}(SIFold|SILower|GCNHazard|SIInstrInfo)")
    names += objects_of(tree, r"src/(mlir/lib/Analysis/FlatLinear|llvm/lib/Support/BLAKE3/)")
    assert len(names) > 80
    assert missed(tree, names) == set()


@pytest.mark.long
def test_it_selects_what_clang_reads_in_all_but_the_other_back_ends(tree):
    names = objects_of(tree, rf"{BACK_END}|src/(llvm/lib/(?!Target/)|lld/|mlir/lib/)")
    assert len(names) > 3000
    assert missed(tree, names) == set()


def test_it_selects_what_tablegen_reads(tree, tmp_path):
    command = tree.makers["build/lib/Target/AMDGPU/AMDGPUGenSubtargetInfo.inc"]
    root, rules = tree.work.root, tmp_path / "rules.d"
    options = [f"-I{BACK_END}", "-Isrc/llvm/include", "-d", rules, "-o", tmp_path / "out"]
    tblgen = tree.work.base.tool("llvm-tblgen")
    process.run([tblgen, "-null-backend", *options, f"{BACK_END}AMDGPU.td"], cwd=root)
    [(_, files)] = scan.parse_make_rules(rules.read_text())
    assert f"{BACK_END}VOP3PInstructions.td" in files
    assert set(files) <= tree.reads(command.inputs)
