import dataclasses
import os
import subprocess
import sys

import pytest

from rocforge.containers import container, private_engine
from rocforge.containers.engine import Engine
from rocforge.containers.images import Images
from rocforge.core.errors import UnavailableError
from rocforge.store.forge import Forge


@pytest.fixture(scope="package")
def docker_address(forge):
    if shared := os.environ.get(private_engine.SHARED):
        yield shared
        return
    try:
        with private_engine.started(forge) as address:
            yield address
    except UnavailableError as error:
        pytest.skip(f"no container engine: {error}; {error.hint}")


@pytest.fixture
def engine_address(docker_address):
    return docker_address


@pytest.fixture
def engine(engine_address, monkeypatch):
    """A real engine. Afterwards, none of this process's containers may be left in it."""
    monkeypatch.setenv("DOCKER_HOST", engine_address)
    monkeypatch.setenv("ROCFORGE_BASE_IMAGE", "bootstrap")
    with Engine() as connected:
        yield connected
        ours = [f"{name}={value}" for name, value in container.labels().items()]
        assert not connected.api.containers(all=True, filters={"label": ours})


@pytest.fixture
def images(forge, engine):
    return Images(Forge(dataclasses.replace(forge.settings, base_image="bootstrap")), engine)


@pytest.fixture
def image(images):
    return images.stage("runtime")


@pytest.fixture
def contained(rocforge, forge, engine):
    """The real command, with the engine and the user's own store."""

    def run(*arguments, **variables):
        settings = {"ROCFORGE_HOME": forge.settings.home, "ROCFORGE_OFFLINE": "0"}
        settings["DOCKER_HOST"] = engine.address
        return rocforge(*arguments, **settings | variables)

    return run


@pytest.fixture
def start_client(forge, image):
    """Starts a process whose container says `ready`, and then ignores SIGTERM for ever."""
    script = """
import sys
from invoke import Collection, Program
from rocforge.containers import container, engine
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import make_forge

@task()
def wait(context):
    job = container.Job(sys.argv[-1], ["sh", "-c", "trap '' TERM; echo ready; sleep 600"])
    container.run(make_forge(context), engine.Engine(), job)

Program(namespace=Collection(wait)).run()
"""
    clients = []

    def start(image=image):
        argv = [sys.executable, "-c", script, "wait", "--", image]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        clients.append(subprocess.Popen(argv, **pipes))
        assert clients[-1].stdout.readline() == "ready\n", clients[-1].stderr.read()
        return clients[-1]

    yield start
    for client in clients:
        with client:
            client.kill()
