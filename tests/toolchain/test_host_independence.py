"""What the toolchain takes from the host, and what its keys say of that."""

import platform
import re

import pytest

from rocforge.core import cmake, host, process
from rocforge.inputs import recipes
from rocforge.store import binaries, trees
from rocforge.store.kinds import Kind
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.source.compiler import ChosenCompiler

PROGRAM = """
#include <cstdio>
#include <stdexcept>
int main() try { throw std::runtime_error("caught"); } catch (std::exception &e) { puts(e.what()); }
"""


@pytest.mark.parametrize("kind", ["moved", "shipped with a source build"])
def test_clang_takes_no_part_of_the_hosts_gcc(forge, toolchain, write, tmp_path, kind):
    prefix = tmp_path / "a prefix"
    if kind == "moved":
        trees.clone(toolchain.prefix, prefix)
    else:
        for folder in ("bin", "lib"):
            (prefix / folder).mkdir(parents=True)
        ChosenCompiler.resolve(forge, recipes.load()).ship(forge, prefix)
    command = [prefix / "bin/clang++", write("a.cpp", PROGRAM), "-H", "-Wl,--trace", "-o", "a"]
    read = process.run(command, cwd=tmp_path, env=cmake.ENVIRONMENT).output.splitlines()
    of_gcc = [line for line in read if re.search(r"/c\+\+/|/crtbegin", line)]
    assert len(of_gcc) > 20
    assert [line for line in of_gcc if str(prefix) not in line] == []
    assert process.run([tmp_path / "a"]).stdout == "caught\n"


def test_no_command_of_an_overlay_can_read_the_hosts_libraries(forge, toolchain):
    parts = (forge.store.root / part for part in toolchain.manifest().overlay.parts)
    graphs = [file.read_text() for part in parts for file in part.glob("graph.json")]
    if not graphs:
        pytest.skip("the toolchain came from a cache, without its parts")
    for graph in graphs:
        assert not re.findall(r"""(?:["= ]|-[IL])/(?:usr|lib)\S*""", graph)
        assert all(
            "--sysroot" in options for options in re.findall(r'"options":"(\S+ \S+.*?)"}', graph)
        )
    needs = binaries.needs(toolchain.prefix, ["bin/mlir-opt", "bin/lld"])
    assert int(needs["GLIBC"].split(".")[1]) <= 36


def test_another_glibc_shares_the_overlay_but_nothing_that_is_compiled_against_it(
    forge, toolchain, monkeypatch
):
    def entries():
        overlaid, from_source = (resolve(forge, recipes.load(n)) for n in ("", "llvm-22-source"))
        return {overlaid.binaries.entry, overlaid.toolchain, from_source.binaries.entry}

    ours = entries()
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "ubuntu"})
    monkeypatch.setattr(host, "standard_libraries", lambda: ["99"])
    assert entries() == ours
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", "2.99"))
    assert [entry.kind for entry in entries() & ours] == [Kind.OVERLAYS]
