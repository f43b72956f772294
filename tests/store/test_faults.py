"""Damaged files, a full disk, a read-only store, and what a killed run leaves running."""

import contextlib
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

from rocforge.core import process
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.inputs import sources
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources import downloads
from rocforge.store import entries, trees

KEY = "0" * 20


def make(folder):
    (folder / "tool").write_text("right")
    (folder / "tool").chmod(0o755)
    (folder / "alias").symlink_to("tool")


def rewrite(file, time=1):
    file.write_text("wrong")
    os.utime(file, ns=(time, time))


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda entry: rewrite(entry / "tool"), "tool has changed"),
        (lambda entry: os.truncate(entry / "tool", 0), "tool has changed"),
        (lambda entry: (entry / "tool").chmod(0o644), "tool has changed"),
        (lambda entry: (entry / "alias").unlink(), "alias is missing"),
    ],
)
def test_a_damaged_entry_is_named_and_made_again(new_forge, damage, named):
    damage(new_forge().store.ensure("toolchains", KEY, make))
    forge = new_forge()
    entry = forge.store.ensure("toolchains", KEY, make)
    assert forge.reporter.warnings == [f"{entry} is damaged and must be replaced: {named}"]
    assert (entry / "alias").read_text() == "right"
    assert entries.verify(forge.store) == {}


def test_damage_that_keeps_size_and_time_is_found_by_verify_in_every_clone(new_forge):
    store = new_forge().store

    def get():
        def clone(folder):
            trees.clone(store.ensure("bases", KEY, make), folder)

        return store.ensure("toolchains", KEY, clone) / "tool"

    rewrite(get(), get().stat().st_mtime_ns)
    assert entries.verify(store, thorough=False) == {}
    assert [entry.parent.name for entry in entries.verify(store)] == ["bases", "toolchains"]
    assert get().read_text() == "right"


def test_a_new_time_or_a_lost_inventory_is_no_damage(new_forge):
    forge = new_forge()
    os.utime(forge.store.ensure("toolchains", KEY, make) / "tool", (1, 1))
    assert forge.store.has("toolchains", KEY)
    forge.store.path("inventories", f"toolchains-{KEY}").write_bytes(b"\0\xff")
    assert forge.store.has("toolchains", KEY)


def test_a_damaged_download_is_fetched_again_or_named_offline(new_forge, write):
    def get(forge):
        sha256 = hashlib.sha256(b"right").hexdigest()
        return downloads.ensure(forge, sha256, "the file", lambda: write("new", "right"))

    get(new_forge()).write_text("wrong")
    offline = new_forge(offline=True)
    with pytest.raises(UnavailableError, match="ROCFORGE_OFFLINE"):
        get(offline)
    assert "its sha256 is wrong" in offline.reporter.warnings[0]
    assert get(new_forge()).read_text() == "right"


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
@pytest.mark.parametrize("writes", [True, False])
@pytest.mark.parametrize("is_absolute", [True, False])
def test_a_link_in_a_tarball_is_no_way_out(new_forge, write, tmp_path, kind, writes, is_absolute):
    outside = write("outside/file", "mine")
    target = outside.parent if kind == tarfile.SYMTYPE else outside
    with tarfile.open(tmp_path / "t", "w") as tar:
        link = tarfile.TarInfo("top/mlir/door")
        link.type = kind
        link.linkname = str(target if is_absolute else "../" * 5 / target.relative_to(tmp_path))
        tar.addfile(link)
        if writes:
            file = tarfile.TarInfo(link.name + ("/file" if kind == tarfile.SYMTYPE else ""))
            file.size = 1
            tar.addfile(file, io.BytesIO(b"x"))
    source = sources.Source(SourceSpec(apt="llvm", sha256="0" * 64), "t", tmp_path / "t")
    with contextlib.suppress(UsageError):  # either it is refused, or the link is left out
        assert not list(sources.unpack(new_forge(), source, ["mlir"]).glob("mlir/*"))
    assert (outside.read_text(), outside.stat().st_nlink) == ("mine", 1)


KILLED = """
import pathlib, sys
from rocforge.core import process
from rocforge.store.store import Store
# Like a compiler under Ninja: in a group of its own, and deaf to a polite request.
script = 'setsid sh -c \\'trap "" TERM; echo $$ > "$0"; kill -9 $1; exec sleep 600\\' "$0" $PPID'
with Store(pathlib.Path(sys.argv[1])).lock("work", "key"):
    process.run(["sh", "-c", script, sys.argv[2]])
"""


@pytest.mark.integration  # it waits out the grace period
def test_what_a_killed_run_left_running_ends_before_the_next_run_starts(new_forge, tmp_path):
    def is_running(pid):
        with contextlib.suppress(OSError):
            return bool(Path(f"/proc/{pid}/cmdline").read_bytes())

    forge, pid_file = new_forge(), tmp_path / "pid"
    killed = subprocess.run([sys.executable, "-c", KILLED, forge.settings.home, pid_file])
    pid = int(pid_file.read_text())
    assert killed.returncode == -9
    with forge.store.lock("work", "another key"):
        os.kill(pid, 0)
    with forge.store.lock("work", "key"):
        assert not is_running(pid)


def test_a_log_that_cannot_be_written_does_not_hang_its_command():
    with Path("/dev/full").open("wb", buffering=0) as log, pytest.raises(OSError, match="space"):
        process.run(["seq", "100000"], on_line=lambda line: log.write(line.encode()))


@pytest.fixture
def in_namespace(tmp_path):
    """Runs a script with mounts of its own, in which `rocforge` is the real command."""
    (tmp_path / "home").mkdir()
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path / "home"]
    if not shutil.which("unshare") or process.run(probe, check=False).exit_code:
        pytest.skip("cannot mount a tmpfs in a namespace here")

    def run(script, home=tmp_path / "home"):
        prelude = 'rocforge() { "$0" -m rocforge "$@" 2>&1; echo "exit $?"; }\n'
        command = ["unshare", "-rm", "sh", "-c", prelude + script, sys.executable]
        env = {"ROCFORGE_HOME": str(home), "ROCFORGE_OFFLINE": "1", "TMPDIR": str(tmp_path)}
        output = process.run(command, cwd=tmp_path, env=env).output
        assert "Traceback" not in output
        return re.findall(r"(?s)(.*?)^exit (\d+)\n", output, re.MULTILINE)

    return run


@pytest.mark.integration
@pytest.mark.parametrize("size", ["200k", "600k"])  # full while unpacking, and while patching
def test_a_full_disk_is_named_and_the_next_run_recovers(in_namespace, write, size):
    write("source/mlir/a", "one\n" + "text\n" * 80_000)
    write("p.patch", "--- a/mlir/a\n+++ b/mlir/a\n@@ -1,2 +1,2 @@\n-one\n+two\n text\n")
    write("r.yaml", "llvm: 22\nsource: {path: source}\npatches: [p.patch]\n")
    full, recovered, cleaned = in_namespace(f"""
        mount -t tmpfs -o size={size} none home
        rocforge patches --recipe r.yaml
        mount -o remount,size=2m home
        rocforge patches --recipe r.yaml
        cat /dev/zero > home/filler 2> /dev/null
        rocforge clean --all
    """)
    assert full[1] != "0"
    assert re.search("disk .* full", full[0])
    assert ("p  applies" in recovered[0], recovered[1]) == (True, "0")
    assert cleaned[1] == "0"


def test_a_read_only_store_serves_what_it_has_and_is_named_for_the_rest(
    in_namespace, forge, dialect, write
):
    write("project/CMakeLists.txt", f"# In no store: {time.time_ns()}")
    smoke, refused = in_namespace(
        """
        mount --bind -o ro "$ROCFORGE_HOME/store-1" "$ROCFORGE_HOME/store-1" || exit
        rocforge smoke --only tdm-copy-2d --device emulator
        rocforge build-dialect --path project
        """,
        home=forge.settings.home,
    )
    assert smoke[1] == "0", smoke[0]
    assert ("the store is read-only" in refused[0], refused[1]) == (True, "2")
