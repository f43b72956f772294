import re
from collections.abc import Callable

import numpy as np
import pytest

from rocforge.core import process
from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import decoding
from rocforge.emulator.lds import Lds
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.options import Options
from rocforge.emulator.session import Session
from rocforge.emulator.wave import AGPR0, EXEC, M0, TTMP0, VCC, Wave, Workgroup
from rocforge.gpu.chips import CHIPS
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.geometry import Geometry

NAMED = {
    "vcc": f"s[{VCC}:{VCC + 1}]",
    "exec": f"s[{EXEC}:{EXEC + 1}]",
    "vcc_hi": f"s{VCC + 1}",
    "exec_hi": f"s{EXEC + 1}",
    "vcc_lo": f"s{VCC}",
    "exec_lo": f"s{EXEC}",
    "m0": f"s{M0}",
    "ttmp9": f"s{TTMP0 + 9}",
}

MACROS = """
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define GLOBAL __attribute__((address_space(1)))
#define SHARED __attribute__((address_space(3)))
#define IN_LDS static SHARED __attribute__((loader_uninitialized))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define FENCE(order) __builtin_amdgcn_fence(order, "workgroup")
#define BARRIER (FENCE(__ATOMIC_RELEASE), __builtin_amdgcn_s_barrier(), FENCE(__ATOMIC_ACQUIRE))
"""


class Bench:
    """One wave, driven an instruction at a time. Registers are read and set by name."""

    def __init__(self, chip: str = "gfx1250") -> None:
        self.chip = chip
        self.memory = GlobalMemory()
        self.lds = Lds(1024)
        self.wave = Wave(
            Workgroup((0, 0, 0), self.memory, self.lds, scratch_bytes=64), 0, 0, CHIPS[chip].lanes
        )
        self.wave.exec = -1

    def run(self, *lines: str) -> None:
        for line in lines:
            decoding.decode(Instruction.parse(line, chip=self.chip))(self.wave)
            if self.wave.try_resume and not self.wave.has_ended:
                assert self.wave.try_resume(self.wave)
                self.wave.try_resume = None

    def allocate(self, array: np.ndarray) -> int:
        return self.memory.allocate("the buffer", array.reshape(-1).view(np.uint8))

    def __setitem__(self, name: str, value) -> None:
        if name == "scc":
            self.wave.scc = bool(value)
            return
        file, numbers = self._locate(name)
        for index, number in enumerate(numbers):
            file[number] = value >> 32 * index & 0xFFFFFFFF

    def __getitem__(self, name: str):
        """An SGPR's value, or the list of a VGPR's."""
        if name == "scc":
            return int(self.wave.scc)
        file, numbers = self._locate(name)
        parts = [np.array(file[n], object) << 32 * index for index, n in enumerate(numbers)]
        return np.array(sum(parts), object).tolist()

    def _locate(self, name: str):
        name = NAMED.get(name, name)
        numbers = [int(number) + AGPR0 * (name[0] == "a") for number in re.findall(r"\d+", name)]
        file = self.wave.vgpr if name[0] in "va" else self.wave.sgpr
        return file, range(numbers[0], numbers[-1] + 1)


@pytest.fixture
def bench() -> Bench:
    return Bench()


@pytest.fixture
def bench64() -> Bench:
    return Bench(chip="gfx950")


@pytest.fixture
def compile_c(toolchain, tmp_path) -> Callable[..., bytes]:
    """Compiles C, which may use the `MACROS`, or LLVM IR to a code object."""

    def build(source: str, *flags: str, chip: str = "gfx1250", language: str = "c") -> bytes:
        (tmp_path / "kernel.c").write_text(MACROS + source if language == "c" else source)
        target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-nostdinc"]
        command = [toolchain.tool("clang"), *target, "-O2", *flags, "-x", language]
        process.run([*command, "-c", "kernel.c"], cwd=tmp_path)
        link = [toolchain.tool("ld.lld"), "-shared", "kernel.o", "-o", "kernel.hsaco"]
        process.run(link, cwd=tmp_path)
        return (tmp_path / "kernel.hsaco").read_bytes()

    return build


@pytest.fixture
def run_kernel(toolchain) -> Callable[..., int]:
    """Runs the kernel `test`. Arrays are passed by address, and changed in place."""

    def run(
        code_object,
        *args,
        grid=(1, 1, 1),
        block=(32, 1, 1),
        lds=0,
        name="test",
        straddle_4gib=None,
        **options,
    ):
        session = Session(toolchain.tool("llvm-objdump"))
        packed = [
            session.map(
                "the buffer", arg.reshape(-1).view(np.uint8), straddle_4gib=straddle_4gib
            ).to_bytes(8, "little")
            if isinstance(arg, np.ndarray)
            else arg.tobytes()
            for arg in args
        ]
        module, geometry = session.load(CodeObject(code_object)), Geometry(grid, block, lds)
        return session.launch(module, name, geometry, packed, Options(**options))

    return run
