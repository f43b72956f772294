"""`test --skip-fast` on a host that can have no toolchain, where pytest is left with nothing."""

import pytest

from rocforge.core import bundled
from rocforge.workflows import test as workflow


@pytest.mark.parametrize(
    ("body", "has_toolchain", "passes"),
    [("", False, True), ("", True, False), ("raise SystemError", False, False)],
)
def test_no_test_is_a_pass_only_without_a_toolchain(
    new_forge, write, monkeypatch, body, has_toolchain, passes
):
    monkeypatch.setattr(bundled, "CHECKOUT", write("checkout/test_it.py", body).parent)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    chosen = workflow.Selection(skip_fast=True)
    assert workflow._pytest_passes(new_forge(), chosen, has_toolchain, None, print) == passes
