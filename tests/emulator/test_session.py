import subprocess
import sys

import numpy as np
import pytest

import rocforge
from rocforge.emulator.session import Session
from rocforge.gpu import code_object
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import Fault
from rocforge.gpu.geometry import Geometry

COUNT = """
GLOBAL int launches;
KERNEL test(GLOBAL int *out) { *out = ++launches; }
"""
ONE_THREAD = Geometry((1, 1, 1), (1, 1, 1))


def test_a_module_is_loaded_once_and_freed_memory_is_gone(emulator_tools, compile_c):
    session = Session(emulator_tools)
    module = session.load(CodeObject(compile_c(COUNT)))
    address, data = session.allocate("out", 4)
    args = [address.to_bytes(8, "little")]

    for _ in range(3):
        session.launch(module, "test", ONE_THREAD, args)
    assert data.view(np.int32).tolist() == [3]

    session.free(address)
    with pytest.raises(Fault, match="out-of-bounds"):
        session.launch(module, "test", ONE_THREAD, args)


def test_only_the_parts_of_a_buffer_that_a_launch_uses_are_fetched(emulator_tools, compile_c):
    source = """KERNEL test(GLOBAL int *a) {
      a[1 << 18] += a[3 << 18];
      __atomic_fetch_add(a + (5 << 18), 1, __ATOMIC_RELAXED);
    }"""
    session, data, parts = Session(emulator_tools), np.zeros(8 << 20, np.uint8), []

    def fetch(part):
        parts.append(part.start >> 20)
        data[part] = 1

    args = [session.map("a", data, fetch=fetch).to_bytes(8, "little")]
    session.launch(session.load(CodeObject(compile_c(source))), "test", ONE_THREAD, args)
    assert sorted(parts) == [1, 3, 5]
    assert data[:: 1 << 20].tolist() == [0, 2, 0, 1, 0, 2, 0, 0]


def test_a_launch_reads_its_code_object_once(compile_c, monkeypatch):
    code, opened, parse = compile_c(COUNT), [], code_object.ELFFile
    monkeypatch.setattr(code_object, "ELFFile", lambda file: opened.append(file) or parse(file))
    [out] = rocforge.launch(code, "test", 1, 1, [np.zeros(1, np.int32)], device="emulator")
    assert (out.tolist(), len(opened)) == ([1], 1)


def test_rocforge_launch_loads_no_build_stage_until_it_needs_a_tool():
    script = "import sys, rocforge; rocforge.launch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "rocforge.kernels.run" in loaded
    stages = tuple(f"rocforge.{name}" for name in ("toolchain", "bases", "inputs", "store"))
    assert [name for name in loaded if name.startswith(stages)] == []
