"""The tasks and flags that say what would happen, and what did."""

import json
import re
from types import SimpleNamespace

import pytest

from rocforge.core.errors import UsageError
from rocforge.devices import topology
from rocforge.inputs import recipes
from rocforge.tasks import console
from rocforge.workflows import doctor, preview


def test_a_dry_run_prints_the_plan_and_changes_nothing(rocforge, tmp_path):
    online = {"ROCFORGE_OFFLINE": "0", "ROCFORGE_DEBIAN_SNAPSHOT": "http://never-asked.invalid"}
    result = rocforge("--dry", "smoke", **online)
    assert result.returncode == 0
    assert [line[:5] for line in result.stdout.splitlines()] == ["to do"] * 4 + ["then "]
    assert "an overlay on Debian's llvm-toolchain-22" in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_dry_run_shows_the_cmake_options(rocforge, write):
    text = "source: {git: 'a:b', ref: main}\nprojects: [mlir, clang, compiler-rt]\ncmake: {A: b c}"
    write("r.yaml", text)
    write("CMakeLists.txt", "")
    flags = ["--recipe=r.yaml", "--runtime=host", "--path=.", "--define=MINE=1"]
    shown = {line.strip() for line in rocforge("--dry", "build-dialect", *flags).stdout.split("\n")}
    assert {"'-DLLVM_ENABLE_PROJECTS=mlir;clang'", "-DLLVM_ENABLE_RUNTIMES=compiler-rt"} <= shown
    assert {"'-DA=b c'", "-DLLVM_ENABLE_IDE=ON", "-DMINE=1"} <= shown


def test_a_plan_is_refused_where_the_build_would_be(new_forge, write):
    recipe = recipes.load(str(write("r.yaml", "extends: llvm-22\nassertions: true")))
    with pytest.raises(UsageError, match="cannot build an overlay"):
        preview.stages(new_forge(), recipe)


def test_a_plan_knows_what_is_stored(forge, dialect, write):
    from rocforge.toolchain.projects.dialect import TDM

    assert [stage.is_stored for stage in preview.stages(forge, recipes.load(), TDM)] == [True] * 4
    other = recipes.load(str(write("r.yaml", "extends: llvm-22\nrocm: {chip: gfx1036}")))
    assert not preview.stages(forge, other)[-1].is_stored


@pytest.fixture
def examine(new_forge, tmp_path, monkeypatch):
    monkeypatch.setattr(topology, "ROOT", tmp_path / "machine")

    def examine(**settings):
        forge = new_forge(debian_mirror="file:/unused", **settings)
        return {finding.topic: finding for finding in doctor.examine(forge, recipes.load())}

    return examine


def test_the_doctor_says_what_would_be_used_and_why(examine, tmp_path):
    found = examine()
    assert found["device"].text == "the emulator, as this machine has no gfx1250"
    assert found["build"].text.startswith("an overlay on Debian's")
    assert (found["engine"].status, found["store"].status) == ("note", "ok")
    assert not (tmp_path / "a home").exists()


def test_the_doctor_finds_each_problem_and_goes_on(examine, write):
    """The GPU is a stand-in: a kfd topology with no device files."""
    write("machine/sys/class/kfd/kfd/topology/nodes/1/properties", "gfx_target_version 120500\n")
    write(f"a home/store-1/downloads/{'a' * 64}/file", "not what its name says")
    found = examine(hip_platform="nvidia")
    assert {found[topic].status for topic in ("device", "store", "rocm")} == {"problem"}
    assert "dev/kfd is missing" in found["device"].text


def test_a_problem_makes_the_doctor_exit_2(rocforge):
    result = rocforge("doctor", "--json", HIP_PLATFORM="nvidia")
    assert result.returncode == 2
    assert "rocm" in [row["topic"] for row in json.loads(result.stdout) if row["hint"]]


def test_the_table_of_times_has_the_longest_steps_first(capsys):
    console.where_the_time_went()
    for seconds in range(1, 10):
        step = SimpleNamespace(title=f"s{seconds}", elapsed=seconds, cpu_seconds=1.0, total=0)
        console.PlainReporter().finished(step, succeeded=True)
    lines = console.where_the_time_went().splitlines()
    assert lines[1].split() == ["20%", "9.0", "s", "1.0", "s", "s9"]
    assert lines[-1].split() == ["13%", "6.0", "s", "3.0", "s", "3", "other", "steps"]
    assert console.where_the_time_went() == ""


def test_the_shell_completes_tasks_and_flags(rocforge):
    assert "rocforge --complete" in rocforge("--print-completion-script", "bash").stdout
    assert "cache.gc" in rocforge("--complete", "--", "rocforge").stdout.split()
    flags = rocforge("--complete", "--", "rocforge", "build-llvm", "--").stdout.split()
    assert "--from-source" in flags


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_no_color(no_color, is_coloured, monkeypatch, capsys):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": no_color}.items():
        monkeypatch.setenv(name, value)
    step = SimpleNamespace(title="Build", total=2, elapsed=0.0, cpu_seconds=0.0)
    reporter = console.LiveReporter()
    reporter.started(step)
    reporter.finished(step, succeeded=True)
    assert bool(re.search(r"\x1b\[(3|9)\d", capsys.readouterr().err)) == is_coloured
