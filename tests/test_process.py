import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rocforge.core import process, stopping
from rocforge.core.errors import UsageError


def python(code, *arguments):
    return [sys.executable, "-c", code, *arguments]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_arguments_stay_text():
    words = ["a b", "$(id)", "'; echo", "*"]
    result = process.run(python("import sys; print(sys.argv[1:])", *words))
    assert result.stdout.strip() == repr(words)
    assert shlex.split(result.command)[-4:] == words


def test_the_printed_command_can_be_pasted(tmp_path):
    folder = tmp_path / "it's here"
    folder.mkdir()
    code = "import os; print(os.getcwd(), os.environ['WORD'])"
    result = process.run(python(code), cwd=folder, env={"WORD": "a $b"})
    assert process.run(["sh", "-c", result.command]).stdout == result.stdout == f"{folder} a $b\n"


def test_large_input_and_output_do_not_deadlock():
    result = process.run(["cat"], stdin=[b"x" * 999 + b"\n"] * 2000)
    assert len(result.stdout) == 2_000_000


def test_a_failure_starts_at_the_first_error():
    code = "print('noise\\n' * 99 + 'a.cpp:1: error: first\\n' + 'more\\n' * 99); exit(3)"
    with pytest.raises(process.CommandError) as failure:
        process.run(python(code))
    lines = str(failure.value).splitlines()
    assert lines[:2] == ["a command failed with exit code 3", "a.cpp:1: error: first"]


def test_a_kill_is_put_down_to_memory():
    with pytest.raises(process.CommandError, match="signal 9") as failure:
        process.run(["sh", "-c", "kill -9 $$"])
    assert "memory" in failure.value.hint


def test_a_missing_program_is_a_missing_prerequisite():
    with pytest.raises(UsageError, match="cannot run no-such-program"):
        process.run(["no-such-program"])


def test_a_background_child_does_not_outlive_the_call():
    pid = process.run(["sh", "-c", "sleep 600 & echo $!"]).stdout.strip()
    assert not is_running(pid)


def test_a_daemon_that_keeps_the_pipe_open_is_not_waited_for():
    code = (
        "import subprocess\n"
        "print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid, end='')"
    )
    lines = []
    result = process.run(python(code), on_line=lines.append)
    os.kill(int(result.stdout), signal.SIGKILL)
    assert lines == [result.stdout]


def test_a_time_limit_stops_the_command():
    assert process.run(["sleep", "600"], timeout=0.05, check=False).timed_out
    assert not process.run(["true"], timeout=600).timed_out


def test_one_failure_stops_the_parallel_rest(tmp_path):
    pid_file = tmp_path / "pid"
    scripts = [
        'echo $$ > "$0.new"; mv "$0.new" "$0"; sleep 600',
        'until [ -e "$0" ]; do sleep 0.01; done; exit 7',
    ]
    with pytest.raises(process.CommandError, match="exit code 7"):
        process.in_parallel(lambda s: process.run(["sh", "-c", s, pid_file]), scripts, jobs=2)
    assert not is_running(pid_file.read_text().strip())
    assert process.run(["true"]).exit_code == 0


PARENT = """
import sys
from rocforge.core import process, stopping
script, pid_file, how = sys.argv[1:]
work = lambda _: process.run(["sh", "-c", script, pid_file])
try:
    with stopping.interruptible():
        work(0) if how == "alone" else process.in_parallel(work, [0], 2)
except stopping.Interrupted as stop:
    sys.exit(stop.exit_code)
"""


@pytest.mark.parametrize(
    ("number", "how", "prelude"),
    [
        (signal.SIGINT, "alone", ""),
        (signal.SIGTERM, "alone", ""),
        (signal.SIGINT, "parallel", ""),
        (signal.SIGTERM, "parallel", "trap '' TERM; "),
    ],
)
def test_a_signal_stops_the_grandchildren(tmp_path, number, how, prelude):
    pid_file = tmp_path / "pid"
    script = prelude + 'sleep 600 & echo $! > "$0.new"; mv "$0.new" "$0"; wait'
    with subprocess.Popen(python(PARENT, script, pid_file, how)) as parent:
        wait_until(pid_file.exists)
        parent.send_signal(number)
        assert parent.wait(60) == 128 + number
    wait_until(lambda: not is_running(pid_file.read_text().strip()))


def test_a_step_logs_its_commands_and_names_the_log(new_forge):
    with pytest.raises(process.CommandError) as failure, new_forge().step("Say / fail") as step:
        step.run(["sh", "-c", "echo out; echo err >&2; exit 1"])
    lines = step.log_path.read_text().splitlines()
    assert lines[0] == "$ sh -c 'echo out; echo err >&2; exit 1'"
    assert {"out", "err"} <= set(lines)
    assert str(step.log_path) in failure.value.hint


def test_a_step_counts_along_with_ninja(new_forge):
    with new_forge().step("Build") as step:
        assert step.remaining is None
        step.run(["printf", r"[1/4] a\nnoise\n[3/4] b\n"], on_line=step.ninja_follower())
        assert (step.done, step.total) == (3, 4)
        assert 0 < step.remaining < step.elapsed
        step.set_count(1, 2500)
        assert step.remaining is None  # one item says nothing of the rest
        step.set_count(1250, 2500)
        assert step.remaining < step.elapsed  # the first count's time is not held against it


def test_a_clean_environment_has_only_what_is_allowed(monkeypatch):
    monkeypatch.setenv("DESTDIR", "/elsewhere")
    monkeypatch.setenv("LIT_TOKEN", "a secret")
    clean = process.CleanEnvironment({"ONE": "a b"}, ("LIT_TO*", "ABSENT"))
    with stopping.marking() as mark:
        result = process.run(["/usr/bin/env"], env=clean)
    assert result.stdout.splitlines() == ["LIT_TOKEN=a secret", "ONE=a b", f"{mark}=1"]
    assert "secret" not in result.command
    pasted = process.run(["sh", "-c", result.command])
    assert pasted.stdout.splitlines() == ["LIT_TOKEN=a secret", "ONE=a b"]
