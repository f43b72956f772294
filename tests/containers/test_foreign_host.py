"""rocforge as a user of another distribution meets it: with no apt, no GCC and no root."""

import dataclasses
import os
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import yaml

from rocforge.bases.debian import packages
from rocforge.containers import context, network
from rocforge.containers.images import Images, build
from rocforge.core import bundled, process
from rocforge.inputs import recipes, sources
from rocforge.inputs.recipes import lock
from rocforge.inputs.sources import mirror
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest
from rocforge.store.kinds import Kind
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.projects.dialect import TDM
from rocforge.workflows import share

USER = (os.getuid() or 1000, os.getgid() or 1000)
# The image has what `./run` would install, apart from the tools of the tests.
ROCFORGE = 'rocforge() { PYTHONPATH=src python -m rocforge "$@"; }'
IS_FOREIGN = (
    "! command -v apt-get dpkg-deb gcc ld && [ ! -e /usr/include/c++ ] && [ $(id -u) != 0 ]"
)


@pytest.fixture
def plan(forge):
    return resolve(forge, recipes.load())


@pytest.fixture
def locked_files(forge, plan):
    """All that the default recipe takes from Debian, from this machine's store."""
    pinned = lock.load(plan.recipe)
    sources.fetch(forge, plan.recipe.spec.source)
    if not set(pinned.suites["bookworm"]) <= set(plan.packages):
        pytest.skip("this machine's mirror no longer has all that the lock names")
    wanted = [*plan.packages, *pinned.supplements["bookworm"], *pinned.sources]
    return dict(zip(wanted, packages.files(forge, wanted), strict=True))


@pytest.fixture
def foreign_host(forge, engine, tmp_path):
    """Makes a host from a builder image, with a copy of the checkout in its user's home."""
    home = tmp_path / "foreign"
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in process.run(listed, cwd=bundled.CHECKOUT).stdout.split("\0"):
        if os.path.lexists(file := bundled.CHECKOUT / name) and name:
            shutil.copy2(file, trees.vacate(home / "rocforge" / name), follow_symlinks=False)
    files, variables = network.settings()
    for name, text in files.items():
        trees.vacate(tmp_path / "network" / name).write_text(text)
    variables |= network.pip_variables() | network.proxies()
    variables |= {"HOME": "/home/user", "ROCFORGE_DEBIAN_SNAPSHOT": "none", "no_proxy": "127.0.0.1"}

    def make(builder):
        def fill(tar):
            context.add_tree(tar, "Dockerfile", Path(__file__).with_name("foreign.Dockerfile"))

        image = build(forge, engine, "Build another Linux", fill, arguments={"BASE": builder})
        for path in (home, *home.rglob("*")):
            os.lchown(path, *USER)

        def run(script, **settings):
            binds = [f"{home}:/home/user", f"{tmp_path}/network:{network.FOLDER}:ro"]
            created = engine.api.create_container(
                image,
                ["bash", "-e", "-c", f"{IS_FOREIGN} || exit 9\n{ROCFORGE}\n{script}"],
                user="{}:{}".format(*USER),
                working_dir="/home/user/rocforge",
                environment=variables | settings,
                host_config=engine.api.create_host_config(
                    binds=binds, network_mode="host", init=True
                ),
            )
            try:
                engine.api.start(created)
                exit_code = engine.api.wait(created)["StatusCode"]
                output = engine.api.logs(created).decode()
            finally:
                engine.api.remove_container(created, force=True)
            print(output)
            assert exit_code == 0, output[-5000:]
            return output

        run.store = home / ".cache/rocforge/store-1"
        return run

    yield make
    shutil.rmtree(home)  # gigabytes, which pytest would keep


@pytest.fixture
def mirror_without_llvm(locked_files, serve, tmp_path):
    """A mirror's address, and the paths for which it has answered 404."""
    refused = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, code, *_):
            if code == 404:
                refused.append(self.path)

        def log_message(self, *_):
            pass

    for package, file in locked_files.items():
        if "llvm-toolchain" not in package.path:
            trees.vacate(tmp_path / "mirror" / package.path).symlink_to(file)
    return serve(partial(Handler, directory=tmp_path / "mirror")) + "/debian", refused


def workflow_steps():
    """The commands of the workflow's main job, and their variables where none is set."""
    workflow = yaml.safe_load((bundled.CHECKOUT / ".github/workflows/ci.yml").read_text())
    for step in workflow["jobs"]["pipeline"]["steps"]:
        if "run" in step:
            variables = (workflow["env"] | step.get("env", {})).items()
            defaults = {name: re.search(r"\|\| '(.*)' }}", text) for name, text in variables}
            yield step["run"], {name: found[1] if found else "" for name, found in defaults.items()}


def test_smoke_passes_on_the_overlay_of_this_host(
    foreign_host,
    images,
    forge,
    plan,
    dialect,
    emulator_tools,
    locked_files,
    mirror_without_llvm,
    snapshot_stand_in,
    tmp_path,
):
    cache = str(tmp_path / "foreign/cache")
    team = Forge(dataclasses.replace(forge.settings, cache=cache, offline=False))
    list(share.push(team, plan.recipe, TDM, ["overlays", "dialects", "cores"]))
    run, (address, refused) = foreign_host(images.stage("builder")), mirror_without_llvm
    snapshots = snapshot_stand_in(locked_files)

    run("rocforge fetch", ROCFORGE_DEBIAN_MIRROR=address, ROCFORGE_DEBIAN_SNAPSHOT=snapshots)
    assert len(refused) == sum("llvm-toolchain" in package.path for package in locked_files)

    output = run("rocforge smoke --only tdm-copy-2d", ROCFORGE_CACHE="/home/user/cache")
    assert "Runtime: host" in output
    assert f"Pull {plan.binaries.entry} from the cache" in output
    assert "Build the ROCm runner" in output  # which is C++


@pytest.mark.long
def test_from_nothing_but_snapshots_it_builds_the_same_overlay_and_the_workflow_passes(
    foreign_host, engine, forge, plan, toolchain, locked_files, snapshot_stand_in, monkeypatch
):
    bootstrap = dataclasses.replace(forge.settings, base_image="bootstrap")
    with monkeypatch.context() as patched:  # for another glibc than the base's
        patched.setattr(mirror, "host_suite", lambda: mirror.SUITES[-1])
        run = foreign_host(Images(Forge(bootstrap), engine).stage("builder"))
    settings = {"ROCFORGE_DEBIAN_SNAPSHOT": snapshot_stand_in(locked_files)}
    settings["PATH"] = "/usr/bin:/bin"  # without the image's own virtual environment

    assert "Runtime: host" in run("./run smoke", **settings)
    theirs = run.store / Kind.OVERLAYS / plan.binaries.entry.key
    for name in toolchain.manifest().overlay.replaced:
        assert file_digest(theirs / name) == file_digest(toolchain.prefix / name), name

    # The pipeline runs all the default tests, unless this variable has options that choose some.
    settings["PYTEST_ADDOPTS"] = os.getenv("ROCFORGE_TEST_INNER_PYTEST", "")
    run("git init --quiet && git add --all")
    for script, variables in workflow_steps():
        run(script, **variables | settings)
    summary = run("cat dist/ci/summary.md")
    assert "| tests | passed |" in summary
    assert "| push | passed |" in summary
