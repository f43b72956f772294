"""Fails the test that caused a fault, even if the test, or a process that it started, went on.

PYTEST_DONT_REWRITE, as this is imported before pytest starts.
"""

from __future__ import annotations

import json
from collections.abc import Generator
from pathlib import Path
from typing import Any

from _pytest import config as pytest_config

from . import FOLDER

_FAULTS = Path(FOLDER, "faults.jsonl")


def install() -> None:
    """PYTEST_PLUGINS would also reach a pytest that cannot import this, and break it."""
    pytest_config.default_plugins += (__name__,)  # type: ignore[assignment]


def pytest_configure(config: Any) -> None:
    config.pluginmanager.register(_Watcher())


class _Watcher:
    def __init__(self) -> None:
        self._offset = _FAULTS.stat().st_size if _FAULTS.exists() else 0

    # Outermost, so that an xfail does not take the fault for the failure that it expects.
    @pytest_config.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        own = [fault for fault in self._new_faults() if fault["test"] == report.nodeid]
        if not own:
            return
        reports = {(fault["kind"], fault["source"]): fault["report"] for fault in reversed(own)}
        text = "\n\n".join(f"emulated GPU fault: {each}" for each in reversed(reports.values()))
        if report.failed and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("rocforge emulate", text)
            if report.longrepr.reprcrash:  # the line in pytest's summary
                report.longrepr.reprcrash.message = text
        else:
            report.longrepr = text
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)

    def _new_faults(self) -> list[dict[str, Any]]:
        if not _FAULTS.exists():
            return []
        with _FAULTS.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        return [json.loads(line) for line in lines]
