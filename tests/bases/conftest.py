import dataclasses

import pytest

from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind
from rocforge.toolchain.layers import rocm_packages, toolkit

from ..conftest import Recorder


@pytest.fixture(scope="session")
def beside(forge, base, tmp_path_factory):
    """Makes forges on a store of the tests' own, which starts with links to the user's downloads.

    `kinds` are other folders of the store to start with.
    """
    for major in rocm_packages.device_libraries():
        toolkit.debians_libraries(forge, major)

    def beside(*kinds):
        home = tmp_path_factory.mktemp("home")
        made = Forge(dataclasses.replace(forge.settings, home=home, cache=""), Recorder())
        for kind in (Kind.DOWNLOADS, Kind.SUBSTITUTES, *kinds):
            if (forge.store.root / kind).exists():
                trees.clone(forge.store.root / kind, made.store.root / kind)
        return made

    return beside
