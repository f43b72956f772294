"""The command line: what goes to stdout, what goes to stderr, and the exit codes."""

import json
import os
import pty
import sys
from xml.etree import ElementTree

import pytest
from invoke import Program

from rocforge.core import bundled, process
from rocforge.inputs import recipes
from rocforge.tasks import namespace

KERNEL = """
gpu.module @kernels [#rocdl.target<chip = "gfx1250", flags = {no_wave64}>] {
  gpu.func @size(%out : memref<index>) kernel {
    %size = gpu.block_dim x
    memref.store %size, %out[] : memref<index>
    gpu.return
  }
}
"""


def test_every_task_and_flag_has_help():
    """In a process of its own, as Invoke hands out a task's help only once."""
    script = """
from rocforge.tasks import namespace
for name in namespace.task_names:
    print(bool(namespace[name].__doc__ and all(a.help for a in namespace[name].get_arguments())))
"""
    answers = process.run([sys.executable, "-c", script]).stdout.split()
    assert answers == ["True"] * len(namespace.task_names)


def test_invoke_finds_the_same_tasks():
    listing = process.run([sys.executable, "-m", "invoke", "--list"], cwd=bundled.CHECKOUT).stdout
    assert all(f"  {name} " in listing for name in namespace.task_names)


def test_recipes_are_listed_and_shown_in_a_form_that_loads(rocforge, write):
    modes = {row["name"]: row["mode"] for row in json.loads(rocforge("recipes", "--json").stdout)}
    assert (modes["llvm-22"], modes["llvm-22-asserts"]) == ("overlay", "source")
    copy = write("copy.yaml", rocforge("recipes", "--show", "llvm-22").stdout)
    shown = [
        json.loads(rocforge("recipes", "--show", r, "--json").stdout) for r in (copy, "llvm-22")
    ]
    assert shown[0] == shown[1]
    assert shown[0]["llvm"] == "22.1.8"


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["prefix"], {}, "run `rocforge build-llvm`"),
        (["prefix", "--dialect"], {}, "run `rocforge build-dialect`"),
        (["env"], {}, "not built yet"),
        (["fetch"], {}, "ROCFORGE_OFFLINE is set"),
        (["fetch"], {"ROCFORGE_OFFLINE": "maybe"}, "set it to 1 or 0"),
        (["build-llvm", "--recipe", "llvm22"], {}, "did you mean llvm-22"),
        (["build-llvm", "--jobs", "many"], {}, "whole number"),
        (["build-llvm", "--jobs", "0"], {}, "whole number"),
        (["build-llvm", "--fast"], {}, "rocforge TASK --help"),
        (["build-llvm"], {"HIP_PLATFORM": "nvidia"}, "HIP_PLATFORM is 'nvidia'"),
        (["build-dialect", "--path", "."], {}, "has no CMakeLists.txt"),
        (["build-dialect", "--define", "X"], {}, "NAME=VALUE"),
        (["build-dialect", "--define", "LLVM_ENABLE_RTTI:BOOL=OFF"], {}, "cannot be mixed"),
        (["smoke", "--only", "tdm-copy2d"], {}, "did you mean tdm-copy-2d"),
        (["smoke", "--runtime", "cloud"], {}, "no runtime cloud"),
        (["compile", "absent.mlir"], {}, "is not a file"),
        (["compile", __file__, "--out", __file__], {}, "would overwrite"),
    ],
)
def test_bad_input_exits_2_with_a_way_out(rocforge, tmp_path, arguments, variables, message):
    result = rocforge(*arguments, **variables)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.fixture
def tiny_recipe(write):
    write("source/mlir/a", "one\n")
    write("p.patch", "--- a/mlir/a\n+++ b/mlir/a\n@@ -1 +1 @@\n-one\n+two\n")
    return write("r.yaml", "llvm: 22\nsource: {path: source}\npatches: [p.patch]\n")


def test_results_go_to_stdout_and_plain_progress_to_stderr(rocforge, tiny_recipe):
    result = rocforge("patches", "--json", "--recipe", tiny_recipe)
    assert [(row["name"], row["status"]) for row in json.loads(result.stdout)] == [("p", "applies")]
    assert "Apply the patches: done in" in result.stderr
    assert "\x1b" not in result.stderr


def test_a_terminal_gets_a_live_bar(tiny_recipe, tmp_path):
    ours, theirs = pty.openpty()
    script = '"$0" -m rocforge patches --recipe "$1" 2>"$2"'
    env = {"ROCFORGE_HOME": str(tmp_path / "home"), "TERM": "xterm"}
    process.run(["sh", "-c", script, sys.executable, tiny_recipe, os.ttyname(theirs)], env=env)
    shown = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert "Unpack the source" in shown
    assert "\x1b[" in shown


def test_clean_removes_only_what_rocforge_made(rocforge, tiny_recipe, write, tmp_path):
    own = write("a home/logs/mine.txt", "keep")
    rocforge("patches", "--recipe", tiny_recipe)
    store = tmp_path / "a home/store-1"
    assert rocforge("clean").returncode == 0
    assert (list(store.glob("logs/*")), any(store.glob("unpacked/*"))) == ([], True)
    assert rocforge("clean", "--all").returncode == 0
    assert {path.parent.name for path in store.glob("*/*")} <= {"locks"}
    assert own.read_text() == "keep"


def test_settings_come_from_invokes_configuration_too(write, tiny_recipe, tmp_path):
    config = write("config.yaml", json.dumps({"rocforge": {"home": str(tmp_path / "configured")}}))
    command = [sys.executable, "-m", "rocforge", "-f", config, "patches", "--recipe", tiny_recipe]
    process.run(command, env={"ROCFORGE_HOME": ""})
    assert (tmp_path / "configured/store-1/patched").is_dir()


@pytest.fixture
def built(rocforge, forge, dialect):
    return lambda *arguments, **more: rocforge(
        *arguments, ROCFORGE_HOME=forge.settings.home, **more
    )


@pytest.fixture
def shell(built, forge):
    """Runs a script in a bare shell after `eval "$(rocforge env)"`."""
    built("build-dialect")

    def run(script, stdin):
        command = ["env", "-i", "sh", "-c", f'eval "$0"; {script}', built("env").stdout]
        return process.run(command, stdin=[stdin.encode()], check=False)

    return run


@pytest.mark.parametrize("tool", ["mlir-opt", "mlir-translate --mlir-to-llvmir", "tdm-opt"])
def test_after_env_the_tools_reject_the_removed_op(shell, tool):
    result = shell(tool, "%0 = rocdl.workgroup.dim.x : i64")
    assert result.exit_code == 1
    assert "'rocdl.workgroup.dim.x' is unknown" in result.stderr


def test_after_env_a_kernel_becomes_a_gfx1250_binary(shell):
    result = shell("mlir-opt --convert-gpu-to-rocdl=chipset=gfx1250 --gpu-module-to-binary", KERNEL)
    assert r'bin = "\7FELF' in result.stdout, result.stderr
    assert "amdgcn-amd-amdhsa--gfx1250" in result.stdout


def test_env_leaves_the_users_settings_alone(built, toolchain):
    assert "ROCM_PATH" in built("env", ROCM_PATH=toolchain.toolkit).stdout
    lines = built("env", ROCM_PATH="/opt/my-rocm").stdout
    assert "ROCM_PATH" not in lines
    assert "LD_LIBRARY_PATH" not in lines


def test_smoke_reports_as_json_and_junit(built, tmp_path):
    result = built("smoke", "--json", "--junit", "out/smoke.xml")
    report = json.loads(result.stdout)
    assert (result.returncode, report["runtime"]) == (0, "host")
    assert {(k["status"], k["emulated"]) for k in report["kernels"]} == {("pass", True)}
    assert {k["chip"] for k in report["kernels"]} == {"gfx1250", "gfx950"}
    assert {k["name"]: k["fault"]["kind"] for k in report["kernels"] if k["fault"]} == {
        "tdm-iterate-overrun": "iterate-overrun",
        "tdm-kloop-no-carry": "address-carry",
    }
    cases = ElementTree.parse(tmp_path / "out/smoke.xml").findall(".//testcase")
    assert [case.get("name") for case in cases] == [k["name"] for k in report["kernels"]]


def test_compile_writes_a_code_object_and_keeps_what_it_came_from(built, tmp_path):
    source = bundled.ROOT / "kernels/tdm-copy-2d/kernel.mlir"
    result = built("compile", source, "--out", "o ut/copy.hsaco", "--keep-ir", "--keep-asm")
    lowered, assembly, code = (
        (tmp_path / name).read_bytes() for name in result.stdout.splitlines()
    )
    assert b"rocdl.tensor.load.to.lds" in lowered
    assert b"\n\ttensor_load_to_lds s[" in assembly
    assert code.startswith(b"\x7fELF")


def test_compile_shows_the_diagnostic_and_writes_nothing(built, write, tmp_path):
    result = built("compile", write("bad.mlir", "tdm.wait 64\n"))
    assert (result.returncode, result.stdout) == (1, "")
    assert "bad.mlir:1:1: error" in result.stderr
    assert not (tmp_path / "bad.hsaco").exists()


@pytest.mark.parametrize("name", namespace.task_names)
def test_every_task_has_help(name, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("ROCFORGE_HOME", str(tmp_path / "home"))
    with pytest.raises(SystemExit) as ending:
        Program(namespace=namespace).run(["rocforge", name, "--help"])
    shown = capsys.readouterr().out
    assert not ending.value.code
    assert f" {name} [--options]" in shown
    assert namespace[name].__doc__ in shown
    assert not (tmp_path / "home").exists()


def test_from_source_has_the_link_of_the_source_recipe():
    assert recipes.load("llvm-22", from_source=True).link_name == "llvm-22-source"
    assert recipes.load("llvm-22-source", from_source=True).link_name == "llvm-22-source"
    assert recipes.load("llvm-22").link_name == "llvm-22"
