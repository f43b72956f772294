import os

import pytest

from rocforge.core import process


@pytest.fixture
def git():
    """As a user would run it, with a name of their own."""

    def git(folder, *arguments):
        identity = ["-c", "user.name=Zoë Test", "-c", "user.email=test@example.invalid"]
        env = {"GIT_CONFIG_GLOBAL": os.devnull}
        return process.run(["git", *identity, *arguments], cwd=folder, env=env).stdout

    return git
