"""The cache's tasks, on the real recipe."""

import json
from dataclasses import replace

import pytest

from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs import recipes
from rocforge.store.forge import Forge
from rocforge.toolchain import links
from rocforge.toolchain.projects import dialect as dialects
from rocforge.toolchain.projects.dialect import TDM
from rocforge.workflows import share, tools, why


def sharing(forge, other):
    """The user's store, with the other machine's cache in place of the user's cache and keys."""
    keys = {"cache_trusted_keys": "", "cache_signing_key": ""}
    return Forge(replace(forge.settings, cache=other.settings.cache, offline=False, **keys))


@pytest.mark.parametrize(
    ("settings", "only", "message"),
    [
        ({}, [], "no cache is named"),
        ({"cache": "somewhere", "offline": True}, [], "ROCFORGE_OFFLINE"),
        ({"cache": "somewhere"}, ["toolchain"], "no kind toolchain"),
    ],
)
def test_a_transfer_that_cannot_work_is_refused(new_forge, settings, only, message):
    for action in (share.push, share.pull):
        with pytest.raises(UsageError, match=message):
            list(action(new_forge(**settings), recipes.load(), TDM, only))


def test_a_new_machine_finds_the_keys_and_the_dialect_with_no_mirror(forge, dialect, machine):
    second = machine("second", debian_mirror="none", rocm_path=forge.settings.rocm_path)
    first = sharing(forge, second)
    name = f"dialects/{dialect.name}"
    assert list(share.push(first, recipes.load(), TDM, ["dialects"])) == [(name, "pushed")]
    outcomes = share.pull(second, recipes.load(), TDM)
    assert next(outcomes) == (name, "pulled")
    with pytest.raises(BuildError, match="did not give toolchains/"):
        next(outcomes)
    assert second.reporter.steps == [f"Pull {name} from the cache"]
    assert second.store.path("dialect", "llvm-22/bin/tdm-opt").exists()


def test_a_new_machine_gets_the_emulators_core_with_no_compiler(forge, emulator_tools, machine):
    second = machine("second", debian_mirror="none")
    first = sharing(forge, second)
    name = str(tools.core_entry())
    assert list(share.push(first, recipes.load(), TDM, ["cores"])) == [(name, "pushed")]
    assert tools.compiled_core(second).read_bytes() == emulator_tools.core.read_bytes()
    assert second.reporter.steps == [f"Pull {name} from the cache"]


def test_why_names_the_patch_that_was_dropped(forge, toolchain, write):
    assert why.explain(forge, recipes.load())[0] == f"toolchains/{toolchain.key} is in the store"
    text = "extends: llvm-22\npatches: [ds-read-tr, block-grid-dims]\nrocm: {chip: gfx1251}"
    lines = why.explain(forge, recipes.load(str(write("r.yaml", text))))
    assert "must be built" in lines[0]
    assert {"  patches.global-load-lds: removed", "  rocm.chip: gfx1250 -> gfx1251"} <= set(lines)


def test_key_and_list_name_the_stored_toolchain(rocforge, forge, toolchain):
    settings = {"ROCFORGE_HOME": forge.settings.home, "ROCM_PATH": forge.settings.rocm_path or ""}
    assert rocforge("cache.key", **settings).stdout == f"{toolchain.key}\n"
    rows = {
        row["key"]: row for row in json.loads(rocforge("cache.list", "--json", **settings).stdout)
    }
    assert rows[toolchain.key]["spared"]
    assert rows[toolchain.key]["bytes"] > 10**9


@pytest.mark.integration
def test_gc_removes_nothing_under_dry(rocforge, write):
    file = write(f"a home/store-1/work/{0:020}/build.ninja", "text")
    assert "would remove work/" in rocforge("--dry", "cache.gc", "--max-size", "0").stdout
    assert file.exists()
    assert "removed work/" in rocforge("cache.gc", "--max-size", "0").stdout
    assert not file.exists()


def test_pulling_another_project_leaves_the_tdm_dialects_link(forge, toolchain, machine, write):
    script = "project(other NONE)\ninstall(FILES CMakeLists.txt DESTINATION .)\n"
    source = write("other/CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\n{script}").parent
    recipe, second = recipes.load(), machine("second", rocm_path=forge.settings.rocm_path)
    first = sharing(forge, second)
    dialects.build(first, toolchain, source)
    list(share.push(first, recipe, source, ["dialects"]))

    assert [fared for _, fared in share.pull(second, recipe, source, ["dialects"])] == ["pulled"]
    assert second.store.path(*links.to_project(recipe, source)).joinpath("CMakeLists.txt").exists()
    assert not second.store.path(*links.to_project(recipe)).exists()
