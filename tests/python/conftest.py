import pytest

from rocforge import dialect as dialects
from rocforge import recipes
from rocforge.tdm.bindings import RECIPE
from rocforge.toolchain.build import build


@pytest.fixture(scope="session")
def with_bindings(forge):
    """The toolchain that has the bindings, once the dialect's are built and linked too."""
    recipe = recipes.load(RECIPE)
    toolchain = build(forge, recipe)
    dialects.link(forge, recipe, dialects.TDM, dialects.build(forge, toolchain))
    return toolchain
