"""`compiler: portable`, whose results are run on the old libraries that they were made for."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from rocforge.bases.prefix import PORTABLE_COMPILER, Toolchain
from rocforge.core import process
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.inputs import recipes
from rocforge.store import binaries, trees
from rocforge.toolchain import gaps
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.source import portable

PROGRAM = """
#include <gnu/libc-version.h>
#include <iostream>
#include <stdexcept>
#include <thread>
int main() {
  std::thread([] {
    try { throw std::runtime_error(gnu_get_libc_version()); }
    catch (const std::exception &error) { std::cout << error.what(); }
  }).join();
}
"""


@pytest.fixture
def recipe(write):
    return recipes.load(str(write("r.yaml", "extends: llvm-22-source\ncompiler: portable")))


def on_an_old_host(root, *command, libraries=None):
    """With the loader and the libraries of glibc 2.28 and GCC 8 in place of the host's."""
    old = root / "x86_64-conda-linux-gnu"
    path = ["--library-path", f"{libraries or old / 'lib'}:{old / 'sysroot/lib64'}"]
    return process.run([old / "sysroot/lib64/ld-linux-x86-64.so.2", *path, *command])


def test_its_key_needs_no_download_and_a_mirror_that_lacks_it_is_named(new_forge, recipe, serve):
    class Empty(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    compiler = resolve(new_forge(offline=True), recipe, may_fetch=False).binaries.start.compiler
    with pytest.raises(UnavailableError, match=r"/mirror/linux-64/clang.* 404") as failure:
        compiler.materialise(new_forge(conda_mirror=f"{serve(Empty)}/mirror/"))
    assert "ROCFORGE_CONDA_MIRROR" in failure.value.hint


def test_the_shipped_compiler_and_what_it_makes_run_on_old_libraries(forge, write, tmp_path):
    portable.ship(forge, tmp_path / "a prefix")
    root = tmp_path / "a prefix" / PORTABLE_COMPILER
    source, program = write("a prefix/main.cpp", PROGRAM), tmp_path / "a prefix/main"
    write("a prefix/bin/clang", "one that the recipe has built")
    compiler = Toolchain(root.parent).compilers()[1]
    process.run([compiler, "-pthread", source, "-o", program], env={"PATH": ""})
    assert on_an_old_host(root, program).stdout == "2.28"
    for tool in ("clang", "ld.lld", "llvm-ar"):
        answer = on_an_old_host(root, root / "bin" / tool, "--version", libraries=root / "lib")
        assert " 22.1." in answer.stdout
    assert not portable.excess(binaries.needs(root.parent, trees.walk(root.parent)))


def test_a_toolchain_that_needs_more_says_so(new_forge, recipe, write):
    needs = {"machine": "x86_64", "GLIBC": "2.34", "GLIBCXX": "3.4.9"}
    manifest = {"schema": 1, "needs": needs, "errata": [{"name": "any", "status": "upstream"}]}
    forge = new_forge()
    gaps.report(forge, recipe, Toolchain(write("p/manifest.json", json.dumps(manifest)).parent))
    assert "needs GLIBC_2.34, and so is not portable" in forge.reporter.warnings[0]


def test_it_is_no_base_for_an_overlay(new_forge, recipe, write):
    work = recipes.load(str(write("work.yaml", "extends: r.yaml\nbase: {recipe: r.yaml}")))
    with pytest.raises(UsageError, match="would not be portable"):
        resolve(new_forge(offline=True), work)


@pytest.mark.long
def test_it_builds_llvms_tools(forge, recipe, write, tmp_path):
    plan = resolve(forge, recipe)
    (tmp_path / "work").mkdir()
    tree = plan.binaries.stack.apply(forge).tree
    work = plan.binaries.start.configure(forge, tmp_path / "work", tree)
    work.make(["split-file"])
    assert not portable.excess(binaries.needs(work.build, ["bin/split-file"]))
    whole = write("whole", "#--- a\none\n#--- b\ntwo\n")
    on_an_old_host(
        portable.materialise(forge), work.build / "bin/split-file", whole, tmp_path / "p"
    )
    assert (tmp_path / "p/b").read_text() == "two\n"
