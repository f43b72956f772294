import os

import pytest

from rocforge.core import host

GB = 10**9


@pytest.fixture
def machine(write, tmp_path, monkeypatch):
    """Stands in for /proc and /sys/fs/cgroup on a machine with 16 cores."""
    monkeypatch.setattr(host, "_PROC", tmp_path / "proc")
    monkeypatch.setattr(host, "_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 64 * GB, "SC_PAGE_SIZE": 1}.get)
    return lambda files: [write(name, text) for name, text in files.items()]


def test_the_tightest_limit_above_us_counts(machine):
    machine(
        {
            "proc/self/cgroup": "0::/ci/job\n",
            "cgroup/ci/job/memory.max": "max\n",
            "cgroup/ci/memory.max": f"{6 * GB}\n",
            "cgroup/ci/job/cpu.max": "350000 100000\n",
        }
    )
    assert (host.cores(), host.memory(), host.default_jobs()) == (4, 6 * GB, 2)


def test_the_first_version_of_cgroups(machine):
    machine(
        {
            "proc/self/cgroup": "4:memory:/job\n2:cpu,cpuacct:/job\n",
            "cgroup/memory/memory.limit_in_bytes": f"{GB}\n",
            "cgroup/cpu/job/cpu.cfs_quota_us": "-1\n",
            "cgroup/cpu/job/cpu.cfs_period_us": "100000\n",
        }
    )
    assert (host.cores(), host.default_jobs()) == (16, 1)


def test_memory_that_others_hold_is_not_planned_with(machine):
    machine({"proc/meminfo": "MemAvailable:   10000000 kB\n"})
    assert host.default_jobs() == 3
