import os
import shlex

import pytest

from rocforge.core import process
from rocforge.inputs.sources import mirror
from rocforge.inputs.sources.apt import private_apt
from rocforge.store.keys import key_of

PACKAGES = ["ccache", "distcc", "libavahi-client3", "libavahi-common3", "libdbus-1-3", "libpopt0"]


@pytest.fixture(scope="session")
def launchers(forge):
    """A folder with Debian's ccache, distcc and distccd, fetched without installing them."""
    suite = mirror.host_suite()

    def fetch(root):
        with forge.step("Fetch ccache") as step, private_apt(forge, step, "deb", [suite]) as apt:
            needs = apt.packages(["ccache"])[0]["Depends"].split()
            versioned = [name for name in needs if name.startswith(("libhiredis", "libfmt"))]
            apt.run("apt-get", "download", *PACKAGES, *versioned)
            for package in apt.downloads.glob("*.deb"):
                process.run(["dpkg-deb", "--extract", package, root])
        (root / "path").mkdir()
        for name in ("ccache", "distcc", "distccd"):
            libraries = '"$root/usr/lib/x86_64-linux-gnu:$root/lib/x86_64-linux-gnu"'
            script = root / "path" / name
            script.write_text(
                "#!/bin/sh\nroot=${0%/path/*}\n"
                f'LD_LIBRARY_PATH={libraries} exec "$root"/usr/bin/{shlex.quote(name)} "$@"\n'
            )
            script.chmod(0o755)

    return forge.store.ensure("engines", key_of(suite, PACKAGES), fetch) / "path"


@pytest.fixture
def with_launchers(launchers, monkeypatch):
    monkeypatch.setenv("PATH", f"{launchers}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith(("CCACHE_", "DISTCC_"))]:
        monkeypatch.delenv(name)
