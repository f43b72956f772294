"""Test files for Triton and PyTorch, under `rocforge emulate` from the installed wheel."""

from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.fixture
def run_suite(emulate, write, tmp_path):
    """Returns the result, with the text of each failure by the test's name as `failures`."""

    def run(python, name, *flags):
        file = Path(__file__).with_name(name)
        alone = ["-c", write("pytest.ini", ""), "--noconftest", "-p", "no:cacheprovider"]
        result = emulate(python, "-m", "pytest", *alone, "--junitxml=tests.xml", *flags, file)
        cases = list(ElementTree.parse(tmp_path / "tests.xml").iter("testcase"))
        result.failures = {case.get("name"): end.text for case in cases for end in case}
        result.tests = len(cases)
        return result

    return run


def test_triton_tests_pass_and_their_faulty_twins_fail(run_suite, users_python, line_of):
    result = run_suite(users_python, "triton_cases.py", "-n2")
    faulty = {"test_faulty", "test_faulty_and_ignored", "test_faulty_in_a_child"}
    assert (result.returncode, result.tests, set(result.failures)) == (1, 7, faulty), result.stdout
    line = line_of("triton_cases.py", "# reads too far")
    for text in result.failures.values():
        assert "emulated GPU fault: double: out-of-bounds" in text
        assert f"{line})" in text
    [fault] = result.summary["faults"]
    assert (fault["source"].endswith(line), fault["count"], result.summary["launches"]) == (
        True,
        3,
        7,
    )
    assert {name.partition("::")[2] for name in fault["tests"]} == faulty


def test_pytorch_answers_to_cuda(run_suite, torch_python, line_of):
    result = run_suite(torch_python, "pytorch_cases.py")
    assert list(result.failures) == ["test_faulty_although_the_next_tensor_is_near"], result.stdout
    [fault], [warning] = result.summary["faults"], result.summary["warnings"]
    assert fault["source"].endswith(line_of("pytorch_cases.py", "# reads too far"))
    assert "of argument 0 (the float32[16] at" in fault["message"]
    assert (warning["kind"], warning["count"]) == ("outside-view", 1)
    assert warning["tests"][0].endswith("beside_a_view_is_a_warning")
