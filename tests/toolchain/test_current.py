"""`env` and `prefix` give what is built of the recipe as it is now, and never an older build."""

import dataclasses
from pathlib import Path

import pytest

from rocforge.core import host
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.store.forge import Forge
from rocforge.toolchain import current, environment, links
from rocforge.toolchain.projects import dialect as dialects
from rocforge.workflows import tools
from rocforge.workflows.build import locate


@pytest.fixture
def mine(write, forge, toolchain):
    """Writes a recipe that nothing has built under its name, and removes its links afterwards."""

    def mine(more=""):
        return recipes.load(str(write("mine.yaml", f"extends: llvm-22\n{more}")))

    yield mine
    for link in (links.to_toolchain(mine()), links.to_project(mine())):
        forge.store.path(*link).unlink(missing_ok=True)


def on_path(forge, recipe):
    return [
        Path(entry).resolve() for entry in environment.variables(forge, recipe)["PATH"].split(":")
    ]


def test_an_edit_makes_the_old_toolchain_unavailable_until_it_is_undone(mine, forge, toolchain):
    link = locate(forge, mine())
    assert (link.is_symlink(), link.resolve()) == (True, toolchain.prefix)
    edited = mine("rocm: {chip: gfx1201}")
    for ask in (locate, environment.variables):
        with pytest.raises(UsageError, match="as it is now, is not built") as failure:
            ask(forge, edited)
        assert failure.value.hint == f"run `rocforge build-llvm --recipe {edited.path}`"
    assert tools.disassembler(forge, edited) == link / "bin/llvm-objdump"
    assert locate(forge, mine()) == link


def test_a_stale_link_follows_or_is_passed_by_if_it_cannot_move(mine, forge, toolchain, tmp_path):
    link = forge.store.link(*links.to_toolchain(mine()), tmp_path)
    frozen = Forge(dataclasses.replace(forge.settings, dry=True))
    assert (locate(frozen, mine()), link.resolve()) == (toolchain.prefix, tmp_path)
    assert (locate(forge, mine()), link.resolve()) == (link, toolchain.prefix)


def test_a_stale_dialect_is_never_offered(mine, forge, dialect, write, monkeypatch):
    recipe = mine()
    assert dialect / "bin" in on_path(forge, recipe)
    edited = write("edited/CMakeLists.txt", "").parent
    entry = dialects.entry
    monkeypatch.setattr(dialects, "entry", lambda store, llvm, *_: entry(store, llvm, edited))
    assert dialect / "bin" not in on_path(forge, recipe)
    with pytest.raises(UsageError, match=r"the dialect .* is not built"):
        locate(forge, recipe, of_dialect=True)


def test_a_dialect_keeps_the_options_that_it_was_built_with(new_forge, toolchain):
    forge, recipe, defines = new_forge(), recipes.load(), {"CMAKE_BUILD_TYPE": "Debug"}
    built = forge.store.ensure(
        *dialects.entry(forge.store, toolchain, links.TDM, defines), lambda _: None
    )
    current.remember_defines(forge, built, defines)
    forge.store.link(*links.to_project(recipe), built)
    assert current.tdm(forge, recipe, toolchain) == built


def test_a_containers_toolchain_serves_a_host_with_another_key(
    mine, forge, toolchain, rocforge, monkeypatch
):
    """Another glibc stands in for another host, and rocforge's mark for the container."""
    recipe = mine()
    in_container = {"ROCFORGE_HOME": forge.settings.home, "ROCFORGE_CONTAINER": "builder"}
    assert rocforge("build-llvm", "--recipe", recipe.path, **in_container).returncode == 0
    monkeypatch.setattr(host, "c_library", lambda: "another")
    assert locate(forge, recipe).resolve() == toolchain.prefix
    with pytest.raises(UsageError, match="not built"):
        locate(forge, mine("patches: [ds-read-tr]\nrocm: {chip: gfx1201}"))
