import json
from xml.etree import ElementTree

import pytest

from rocforge.gpu.faults import Fault, FaultKind, Site
from rocforge.kernels.report import KernelResult, Report


def result(status, name="copy", **details):
    return KernelResult(name, status, "gfx1250", "emulator", emulated=True, compared=1, **details)


@pytest.mark.parametrize(
    ("statuses", "ok"),
    [("pass", True), ("pass skip", True), ("pass fail", False), ("skip", False), ("", False)],
)
def test_a_run_needs_a_pass_and_no_failure(statuses, ok):
    report = Report([result(status) for status in statuses.split()])
    assert report.ok == ok
    assert (ElementTree.fromstring(report.as_junit())[0].get("failures") == "0") == ok


def test_every_format_says_that_a_pass_was_emulated():
    report = Report([result("pass")])
    assert report.as_text().splitlines() == [
        "PASS  copy  gfx1250, emulated",
        "1 passed, 0 failed, 0 skipped; emulated, not on a GPU",
    ]
    assert json.loads(report.as_json())["kernels"][0]["emulated"] is True
    assert "emulated" in ElementTree.fromstring(report.as_junit())[0][0].get("classname")


def test_json_places_a_fault():
    fault = Fault(FaultKind.DEADLOCK, "stuck")
    fault.site = Site((1, 2, 3), 4, 0x100, "s_barrier_wait 0xffff")
    report = json.loads(Report([result("pass"), result("fail", fault=fault)]).as_json())
    passed, failed = report["kernels"]
    assert report["runtime"] == "host"
    assert passed.items() >= {"name": "copy", "status": "pass", "fault": None}.items()
    assert failed.items() >= {"chip": "gfx1250", "device": "emulator"}.items()
    assert failed["fault"] == {
        "kind": "deadlock",
        "message": "stuck",
        "hint": "",
        "buffer": None,
        "offset": None,
        "descriptor": None,
        "other": None,
        "source": None,
        "workgroup": [1, 2, 3],
        "wave": 4,
        "address": 0x100,
        "instruction": "s_barrier_wait 0xffff",
    }


def test_junit_survives_any_text():
    failed = result("fail", name='a<"b">&', detail="memref<4xf32> \x1b[0m\x01\nsecond line")
    suite = ElementTree.fromstring(Report([failed, result("skip")]).as_junit().encode())[0]
    assert [suite.get(total) for total in ("tests", "failures", "skipped")] == ["2", "1", "1"]
    assert suite[0].get("name") == 'a<"b">&'
    assert suite[0].find("failure").text == "memref<4xf32> \ufffd\nsecond line"


def test_every_format_names_the_container():
    report = Report([result("pass")], image="rocforge-runtime:1")
    assert "container: rocforge-runtime:1; device: emulator" in report.as_text().splitlines()
    named = {"runtime": "container", "image": "rocforge-runtime:1"}
    assert json.loads(report.as_json()).items() >= named.items()
    assert 'value="rocforge-runtime:1"' in report.as_junit()
