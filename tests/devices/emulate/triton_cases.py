"""A user's Triton tests. They need no PyTorch: memory and the driver are made of HIP's calls."""

import contextlib
import ctypes
import subprocess
import sys
from array import array

import pytest
import triton
import triton.language as tl
from triton.backends.amd import driver
from triton.tools.tensor_descriptor import TensorDescriptor

hip = ctypes.CDLL("libamdhip64.so")


class Driver(driver.HIPDriver):
    def __init__(self):
        self.utils, self.launcher_cls = driver.HIPUtils(), driver.HIPLauncher
        self.get_current_device = self.get_current_stream = lambda *_: 0


triton.runtime.driver.set_active(Driver())


class Floats:
    dtype = tl.float32

    def __init__(self, values):
        self._host, self._address = array("f", values), ctypes.c_void_p()
        self._size = ctypes.c_size_t(4 * len(self._host))
        assert not hip.hipMalloc(ctypes.byref(self._address), self._size)
        assert not hip.hipMemcpyHtoD(self._address, self._host.tobytes(), self._size)

    def data_ptr(self):
        return self._address.value

    def tolist(self):
        host = ctypes.c_void_p(self._host.buffer_info()[0])
        assert not hip.hipMemcpyDtoH(host, self._address, self._size)
        return self._host.tolist()


@triton.jit
def double(source, out, count, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + places, places < count)  # reads too far
    tl.store(out + places, 2 * values, places < count)


@triton.jit
def copy_tile(source, out):
    out.store([0, 0], source.load([8, 0]))


@triton.jit
def show(source):
    tl.device_print("value", tl.load(source + 2))


@pytest.mark.parametrize("num_ctas", [1, 2])
def test_right(num_ctas):
    out = Floats([0] * 300)
    double[(2,)](Floats(range(300)), out, 300, 256, num_ctas=num_ctas)
    assert out.tolist() == list(range(0, 600, 2))


def test_right_with_descriptors_from_the_host():
    source, out = Floats(range(256)), Floats([0] * 128)
    copy_tile[(1,)](
        TensorDescriptor(source, [16, 16], [16, 1], [8, 16]),
        TensorDescriptor(out, [8, 16], [16, 1], [8, 16]),
    )
    assert out.tolist() == list(range(128, 256))


def test_right_with_printing(capfd):
    show[(1,)](Floats([1, 2, 3]), num_warps=1)
    assert "value: 3.000000" in capfd.readouterr().out


def overrun():
    double[(2,)](Floats(range(299)), Floats([0] * 300), 300, 256)


def test_faulty():
    overrun()


@pytest.mark.xfail
def test_faulty_and_ignored():
    with contextlib.suppress(Exception):
        overrun()


def test_faulty_in_a_child():
    subprocess.run([sys.executable, __file__], check=False)


if __name__ == "__main__":
    overrun()
