import sys
from pathlib import Path

import pytest

from rocforge.core import hip, process
from rocforge.devices import topology, visibility
from rocforge.toolchain.layers import runner

STAND_IN = Path(__file__).with_name("stand_in")


@pytest.fixture
def machine(write, tmp_path, monkeypatch):
    """A stand-in for the kfd driver's files, with a CPU and then GPUs on buses 3, 4, ..."""
    monkeypatch.setattr(topology, "ROOT", tmp_path)
    for name in visibility.VARIABLES:
        monkeypatch.delenv(name, raising=False)

    def install(*versions):
        nodes = "sys/class/kfd/kfd/topology/nodes"
        write(f"{nodes}/0/properties", "cpu_cores_count 64\ngfx_target_version 0\n")
        write("dev/kfd", "")
        for n, version in enumerate(versions):
            facts = f"drm_render_minor {128 + n}\ndomain 0\nlocation_id {3 + n << 8}\n"
            facts += f"unique_id {0xAB00 + n << 32}\n"  # GPU-0000ab0000000000 and so on
            write(f"{nodes}/{1 + n}/properties", f"gfx_target_version {version}\n{facts}")
            write(f"dev/dri/renderD{128 + n}", "")

    return install


@pytest.fixture(scope="session")
def stand_in_rocm(forge, toolchain, tmp_path_factory):
    """A ROCm folder whose libamdhip64 is the stand-in, built to match the toolchain's runner."""
    root = tmp_path_factory.mktemp("stand-in")
    real = hip.find(forge.settings) or runner.debians_hip(forge)
    dynamic = process.run([toolchain.tool("llvm-readelf"), "-d", real.library]).stdout
    soname = dynamic.partition("Library soname: [")[2].partition("]")[0]
    (root / "lib").mkdir()
    defines = [f'-DPYTHON="{sys.executable}"', f'-DBACKEND="{STAND_IN / "backend.py"}"']
    options = ["-std=c++17", "-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__", f"-Wl,-soname,{soname}"]
    files = [f"-isystem{real.include}", STAND_IN / "libamdhip64.cpp", f"-o{root}/lib/{soname}"]
    process.run([toolchain.tool("clang++"), *options, *defines, *files])
    return root


@pytest.fixture
def stand_in(stand_in_rocm, emulator_tools, tmp_path, monkeypatch):
    """Makes the stand-in the user's HIP. Returns a function that lists the calls that it saw."""
    folder = tmp_path / "stand-in"
    folder.mkdir()
    (folder / "calls").touch()
    monkeypatch.setenv("ROCM_PATH", str(stand_in_rocm))
    monkeypatch.setenv("STAND_IN_FOLDER", str(folder))
    monkeypatch.setenv("STAND_IN_OBJDUMP", str(emulator_tools.objdump))
    monkeypatch.setenv("STAND_IN_CORE", str(emulator_tools.core))
    return lambda: (folder / "calls").read_text().splitlines()
