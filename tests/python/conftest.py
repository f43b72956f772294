import sysconfig
from pathlib import Path

import pytest

from rocforge.inputs import recipes
from rocforge.tdm.bindings import RECIPE
from rocforge.workflows.build import build_with_tdm


@pytest.fixture(scope="session")
def with_bindings(forge):
    """The toolchain that has the bindings, once the dialect's are built and linked too."""
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        pytest.skip("the bindings need Python's headers: install python3-dev")
    return build_with_tdm(forge, recipes.load(RECIPE))[0]
