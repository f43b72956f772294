import pytest

from rocforge.devices import topology, visibility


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
