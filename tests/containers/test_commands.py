"""rocforge's own commands, in its images."""

import json
import os
import platform
import stat
from xml.etree import ElementTree

import numpy as np
import pytest
from invoke import Context, Exit

from rocforge.core import bundled
from rocforge.devices import topology
from rocforge.devices.choice import Request
from rocforge.inputs import recipes
from rocforge.kernels import catalog
from rocforge.tasks import building
from rocforge.workflows import smoke
from rocforge.workflows.contained import wants_container


@pytest.fixture(autouse=True)
def _built_on_the_host_first(request):
    """The image is of the host's release, so it finds these in the store and builds nothing."""
    if "engine" in request.fixturenames:
        request.getfixturevalue("engine")
        request.getfixturevalue("dialect")


def test_smoke_reports_the_container_and_the_device(contained, image, tmp_path):
    flags = ["--only=tdm-copy-2d", "--device=emulator", "--json", "--junit=reports/a b.xml"]
    result = contained("smoke", "--runtime=container", *flags)
    assert result.returncode == 0, result.stderr
    assert "Runtime: container, as --runtime asks for it\n" in result.stderr
    report = json.loads(result.stdout)
    assert (report["runtime"], report["image"]) == ("container", image)
    assert [(k["status"], k["device"]) for k in report["kernels"]] == [("pass", "emulator")]
    assert ElementTree.parse(tmp_path / "reports/a b.xml").find(".//property").get("value") == image


def test_compile_and_launch_reach_files_outside_the_working_directory(contained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    source = bundled.ROOT / "kernels/subgroup-id/kernel.mlir"
    compiled = contained("compile", source, "--runtime=container", f"--out={folder}/k.hsaco")
    assert compiled.returncode == 0, compiled.stderr

    launch = catalog.load(source.parent).launch
    [buffer] = launch.buffers
    np.save(folder / "in.npy", buffer.initial)
    np.save(folder / "wrong.npy", buffer.expect + 1)
    described = {"code_object": "k.hsaco", "kernel": launch.kernel}
    described |= {"grid": list(launch.grid), "block": list(launch.block)}
    pointers = [{"buffer": "in.npy"}, {"buffer": "in.npy", "expect": "wrong.npy"}]
    described["args"] = [*pointers, *({"i64": int(size)} for size in launch.args[2:])]
    (folder / "launch.yaml").write_text(json.dumps(described))
    flags = ["--runtime=container", "--device=emulator", f"--out={folder}/results"]
    result = contained("launch", folder, *flags)
    assert (result.returncode, result.stdout[:4]) == (1, "FAIL"), result.stderr
    assert np.array_equal(np.load(folder / "results/arg1.npy"), buffer.expect)


def test_a_gpu_that_the_images_hip_cannot_drive_stays_with_the_host(
    engine, new_forge, write, tmp_path, monkeypatch
):
    """The GPU is a stand-in. The image, which has no HIP, is real and is really asked."""
    if os.geteuid():
        pytest.skip("only root can make stand-in device files")
    monkeypatch.setattr(topology, "ROOT", tmp_path)
    write("sys/class/kfd/kfd/topology/nodes/1/properties", "gfx_target_version 120500\n")
    (tmp_path / "dev/dri").mkdir(parents=True)
    for name in ("dev/kfd", "dev/dri/renderD128"):
        os.mknod(tmp_path / name, stat.S_IFCHR | 0o600, os.makedev(1, 5))
    forge = new_forge(base_image="bootstrap", debian_mirror=os.getenv("ROCFORGE_DEBIAN_MIRROR", ""))
    needs = smoke.needs(["subgroup-id"], Request())
    assert not wants_container(forge, "auto", recipes.load, lambda: needs, True)
    assert forge.reporter.notes[-1].startswith(
        "Runtime: host, as the image's HIP cannot drive the gfx1250 (libamdhip64.so: cannot open"
    )


def test_env_points_to_shell_where_glibc_is_too_old(monkeypatch):
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", "2.35"))
    with pytest.raises(Exit, match="rocforge shell") as refusal:
        building.env(Context())
    assert refusal.value.code == 2
