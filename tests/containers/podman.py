"""Debian 12's Podman, started for the tests, with its state in a folder of its own."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from rocforge.bases.debian import programs
from rocforge.inputs.sources import mirror

PACKAGES = ["podman", "conmon", "runc", "tini"]
PACKAGES += ["libassuan0", "libdevmapper1.02.1", "libglib2.0-0", "libgpgme11", "libsubid4"]
CONFIGURATION = """
[containers]
# Podman would ask for more than a sandbox may allow.
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[network]
network_backend = "cni"
network_config_dir = "{state}/networks"
[engine]
cgroup_manager = "cgroupfs"
conmon_path = ["{root}/usr/bin/conmon"]
conmon_env_vars = ["LD_LIBRARY_PATH={libraries}"]
events_logger = "none"
init_path = "{root}/usr/bin/tini-static"
lock_type = "file"
runtime = "runc"
tmp_dir = "{state}/libpod"
[engine.runtimes]
runc = ["{root}/usr/sbin/runc"]
"""


@contextlib.contextmanager
def started(forge):
    """Yields the value for DOCKER_HOST."""
    if os.geteuid():
        pytest.skip("only root can start a private Podman")
    if mirror.host_suite() != "bookworm":
        pytest.skip("Podman's packages are named as in Debian 12")
    root = programs.ensure(forge, "Podman", PACKAGES)
    with tempfile.TemporaryDirectory(prefix="podman-") as name:
        state = Path(name)  # short, as a socket's path must be
        argv = [root / "usr/bin/podman", f"--root={state}/data", f"--runroot={state}/run"]
        argv += ["--storage-driver=overlay", "--storage-opt=overlay.skip_mount_home=true"]
        argv += ["system", "service", "--time=0", f"unix://{state}/socket"]
        with (
            (state / "log").open("w") as log,
            subprocess.Popen(argv, env=_configure(root, state), stderr=log, cwd=state) as service,
        ):
            try:
                while not (state / "socket").exists():
                    assert service.poll() is None, (state / "log").read_text()
                    time.sleep(0.05)
                yield f"unix://{state}/socket"
            finally:
                service.terminate()


def _configure(root, state):
    """Returns the environment that leads Podman to its files."""
    libraries = f"{root}/usr/lib/x86_64-linux-gnu:{root}/lib/x86_64-linux-gnu"
    policy = state / ".config/containers/policy.json"
    policy.parent.mkdir(parents=True)
    policy.write_text(json.dumps({"default": [{"type": "insecureAcceptAnything"}]}))
    text = CONFIGURATION.format(root=root, state=state, libraries=libraries)
    (state / "containers.conf").write_text(text)
    return {
        "CONTAINERS_CONF": f"{state}/containers.conf",
        "HOME": str(state),
        "LD_LIBRARY_PATH": libraries,
        "PATH": f"{root}/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin",
    }
