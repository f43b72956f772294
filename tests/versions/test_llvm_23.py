"""All that is checked of LLVM 23: what the patches touch, and the dialect, get past the compiler.

Only the TableGen programs are built, unoptimised, and only the headers that are read are generated.
"""

import json
import shlex

import pytest

from rocforge.core import cmake, process
from rocforge.inputs import recipes
from rocforge.inputs.patches import applying
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.projects import dialect

pytestmark = pytest.mark.long

RECIPE = """
extends: llvm-23
targets: [AMDGPU]
projects: [mlir]
rocm: {runner: false}
cmake: {CMAKE_C_FLAGS_RELEASE: -O0 -DNDEBUG, CMAKE_CXX_FLAGS_RELEASE: -O0 -DNDEBUG}
"""
READERS = {
    "mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td": "mlir/lib/Dialect/LLVMIR/IR/ROCDLDialect.cpp"
}
GENERATED = {"llvm": "include", "mlir": "tools/mlir/include"}


@pytest.fixture(scope="module")
def plan(forge, tmp_path_factory):
    recipe = tmp_path_factory.mktemp("llvm-23") / "headers.yaml"
    recipe.write_text(RECIPE)
    return resolve(forge, recipes.load(str(recipe)))


@pytest.fixture(scope="module")
def work(forge, plan):
    with plan.binaries.start.configured(forge, plan.binaries.stack.apply(forge).tree) as work:
        work.make(["mlir-tblgen"])
        yield work


@pytest.fixture(scope="module")
def compiler(forge, plan):
    return plan.binaries.start.compiler.materialise(forge)


def generate_headers(work, command, files):
    """Asks the preprocessor which are missing, until none is."""
    text = "".join(f'#include "{file}"\n' for file in files).encode()
    made = set()
    while True:
        listing = process.run([*command, "-M", "-MG", "-xc++", "-"], stdin=[text], check=False)
        names = (name.partition("/") for name in listing.stdout.split())
        read = {f"{GENERATED[top]}/{top}/{rest}" for top, _, rest in names if top in GENERATED}
        # What is left of an earlier run is listed by its full path, and may be out of date.
        for folder in GENERATED.values():
            paths = shlex.split(listing.stdout.replace("\\\n", ""))
            read |= {
                path.removeprefix(f"{work.build}/")
                for path in paths
                if path.startswith(f"{work.build}/{folder}/") and path.endswith(".inc")
            }
        if read <= made:
            return
        work.make(sorted(read))
        made |= read


def require_no_errors(forge, commands):
    def check(command):
        result = process.run([*command, "-fsyntax-only"], env=cmake.CLANG_ENVIRONMENT, check=False)
        return result.stderr if result.exit_code else ""

    errors = "".join(process.in_parallel(check, commands, forge.settings.jobs))
    assert not errors, errors


def include_options(work):
    folders = [work.source / f"{project}/include" for project in GENERATED]
    return [f"-I{f}" for f in (*folders, *(work.build / f for f in GENERATED.values()))]


def test_every_fix_for_gfx1250_fits_or_has_landed(forge, plan):
    fixes = plan.binaries.stack.apply(forge).errata
    assert {fix.state.status for fix in fixes} == {"applies", "upstream"}


def test_the_files_that_the_patches_touch_compile(forge, plan, work, compiler):
    touched = {
        n
        for c in plan.binaries.stack.apply(forge).applied
        for n in applying.files_of("", c.commits)
    }
    names = {READERS.get(name, name) for name in touched if not name.startswith("mlir/test/")}
    files = [work.source / name for name in sorted(names)]
    assert [file.name for file in files] == ["ROCDLDialect.cpp", "Target.cpp"]

    command = [compiler.cxx, "-std=c++17", "-DNDEBUG", *include_options(work)]
    generate_headers(work, command, files)
    generated = work.build / "tools/mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.cpp.inc"
    assert "one of {1, 2, 4, 12, 16}" in generated.read_text()
    require_no_errors(forge, [[*command, file] for file in files])


def test_the_dialect_compiles(forge, work, compiler, tmp_path):
    options = {
        "CMAKE_C_COMPILER": compiler.c,
        "CMAKE_CXX_COMPILER": compiler.cxx,
        "CMAKE_EXPORT_COMPILE_COMMANDS": True,
        "LLVM_DIR": work.build / "lib/cmake/llvm",
        "MLIR_DIR": work.build / "lib/cmake/mlir",
    }
    with forge.step("Generate the dialect's headers") as step:
        cmake.configure(step, dialect.TDM, tmp_path, options)
        cmake.ninja(step, tmp_path, forge.settings.jobs, "MLIRTDMIncGen")
    units = json.loads((tmp_path / "compile_commands.json").read_text())
    commands = {unit["file"]: shlex.split(unit["command"]) for unit in units}
    sources = [file for file in commands if file.startswith(str(dialect.TDM))]
    assert set(map(str, dialect.TDM.glob("lib/**/*.cpp"))) <= set(sources)

    own = [f"-I{dialect.TDM / 'include'}", f"-I{tmp_path / 'include'}"]
    generate_headers(work, [compiler.cxx, "-std=c++17", *own, *include_options(work)], sources)
    for header in commands.keys() - sources:  # the precompiled one
        process.run(commands[header], cwd=tmp_path)
    require_no_errors(forge, [commands[file] for file in sources])
    ops = work.build / "tools/mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.h.inc"
    assert "getDgroup4()" in ops.read_text()  # so the five-group form is what was compiled
