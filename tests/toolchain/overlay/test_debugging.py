"""The loop of somebody who works on the back end: edit, build, trace, debug, save."""

import re
import shutil

import pytest

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.patches import worktree
from rocforge.toolchain.build import build
from rocforge.toolchain.overlay import debugging, layouts
from rocforge.toolchain.overlay.comparing import compared
from rocforge.toolchain.overlay.compiler import Compiler
from rocforge.toolchain.overlay.debug_request import DebugRequest
from rocforge.toolchain.plan import resolve
from rocforge.workflows import patching

from .variants import build_unlinked, output_of, replacing, with_patch

FILE = "llvm/lib/Target/AMDGPU/GCNCreateVOPD.cpp"  # which a fix for gfx1250 changes too
LLC = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-o", "/dev/null"]
ANCHOR = "    ST = &MF.getSubtarget<GCNSubtarget>();\n"
TRACE = '    LLVM_DEBUG(dbgs() << "pairing in " << MF.getName() << "\\n");\n'
CHECK = '    assert(MF.getName() != "forbidden" && "a name that is not allowed");\n'


def function(name):
    return f"define void @{name}() {{\n  ret void\n}}\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "tasks.py").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def tree(forge, toolchain, project):
    root = patching.edit(forge, "trace", "", str(project / "tree"))
    (root / FILE).write_text(replacing(ANCHOR, ANCHOR + TRACE + CHECK)((root / FILE).read_text()))
    yield root
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def edited(forge, tree):
    recipe = recipes.load(str(tree / worktree.RECIPE))
    yield build(forge, recipe)
    forge.store.path("prefix", recipe.link_name).unlink()


@pytest.mark.long
def test_the_tree_has_llvm_and_lld_with_their_tests(tree):
    assert all((tree / name).is_dir() for name in ("llvm/test/MC/AMDGPU", "lld/test/ELF", "mlir"))


@pytest.mark.long
def test_its_debug_line_shows_when_asked_for(edited):
    asked = output_of(edited, "llc", *LLC, "-debug-only=gcn-create-vopd", stdin=function("f"))
    assert asked.startswith("pairing in f\n")
    assert output_of(edited, "llc", *LLC, stdin=function("f")) == ""


@pytest.mark.long
def test_its_assertion_fails_and_names_the_line_in_the_tree(edited, tree):
    line = (tree / FILE).read_text().splitlines(True).index(CHECK) + 1
    output = output_of(edited, "llc", *LLC, stdin=function("forbidden"))
    assert re.search(rf"GCNCreateVOPD.cpp:{line}: .*a name that is not allowed", output)


@pytest.mark.skipif(not shutil.which("gdb"), reason="this machine has no gdb")
@pytest.mark.long
def test_gdb_stops_on_its_line(edited, tree, write):
    line = (tree / FILE).read_text().splitlines(True).index(CHECK) + 1
    commands = ["set breakpoint pending on", f"break GCNCreateVOPD.cpp:{line}", "run"]
    gdb = ["gdb", "-nx", "-batch", *(word for each in commands for word in ("-ex", each))]
    result = process.run([*gdb, "--args", edited.tool("llc"), *LLC, write("f.ll", function("f"))])
    assert f"{line}\t{CHECK}" in result.stdout


@pytest.mark.long
def test_clangs_tools_understand_the_file_from_the_compile_commands(base, tree):
    assert output_of(base, "clang-check", "-p", tree, tree / FILE) == ""


@pytest.mark.long
def test_the_edit_is_saved_as_a_patch(forge, edited, tree):
    [patch, *_] = patching.save(forge, "trace", "", str(tree)).written
    assert re.findall(r"(?m)^\+( .*\n)", patch.read_text()) == [TRACE, CHECK]


def test_the_recipes_debug_gives_a_file_its_trace_and_its_lines(forge, toolchain, tmp_path):
    debugged = build_unlinked(forge, with_patch(tmp_path, debug=[FILE]))
    trace = output_of(debugged, "llc", *LLC, "-debug-only=gcn-create-vopd", stdin=function("f"))
    assert "CreateVOPD Pass:" in trace
    library = debugged.prefix / "lib/libLLVM.so"
    assert f"share/rocforge/src/{FILE}" in output_of(
        debugged, "llvm-dwarfdump", "--show-sources", library
    )
    assert (debugged.prefix / "share/rocforge/src" / FILE).is_file()


def test_a_type_that_assertions_would_change_is_refused_by_name(forge, toolchain, tmp_path):
    recipe = with_patch(tmp_path, debug=["llvm/lib/CodeGen/MacroFusion.cpp"])
    with pytest.raises(
        UsageError, match=r"MacroFusion\.cpp cannot .* of llvm::\w+ depend on NDEBUG"
    ):
        build(forge, recipe)


def test_such_a_file_loses_its_assertions_if_it_is_only_being_edited(forge, toolchain, tmp_path):
    binaries = resolve(forge, recipes.load()).binaries
    request = DebugRequest(edited=["llvm/lib/CodeGen/MacroFusion.cpp"], prefix=tmp_path)
    with compared(forge, binaries.start, binaries.settings, binaries.stack.apply(forge)) as both:
        compiler = Compiler(both.new)
        [name] = debugging.prepare(both.new, compiler, request).named
        code = compiler.compile("Compile", [name])[name].read_bytes()
    assert (b".debug_line" in code, b"__assert_fail" in code) == (True, False)


def test_a_type_that_is_only_a_templates_argument_is_not_used_by_the_code():
    printed = [
        '  LLVMType:%"struct.std::_Vector_base<mlir::Pass::Statistic *, A<int>>::_Vector_impl" ',
        '  LLVMType:%"class.llvm::SmallVector.12" ',
        '  LLVMType:%"class.(anonymous namespace)::Pairing" ',
        "  LLVMType:%struct.Plain ",
    ]
    used = layouts.used_by_code("\n".join(printed))
    assert used == {"_Vector_impl", "SmallVector", "Pairing", "Plain"}


def test_debug_must_name_something_that_is_compiled(forge, toolchain, tmp_path):
    with pytest.raises(UsageError, match="names llvm/lib/Nowhere, where nothing is compiled"):
        build(forge, with_patch(tmp_path, debug=["llvm/lib/Nowhere"]))
