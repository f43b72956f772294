"""One wave of the real core, driven an instruction at a time."""

import ctypes
import re
from types import SimpleNamespace

import numpy as np

from rocforge.emulator.abi import EntryState, vgprs_of
from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.execution import Execution
from rocforge.emulator.isa.syntax import find_sgprs, find_vgprs
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.native import library
from rocforge.emulator.native.interface import Code, Layout, RegionState, Slot, Status, WaveView
from rocforge.emulator.options import Options
from rocforge.emulator.program import Block, Context, Program
from rocforge.gpu.chips import CHIPS
from rocforge.gpu.code_object import Kernel
from rocforge.gpu.geometry import Geometry

LDS_BYTES = 1024
ORDINARY_WAITS = ("s_wait_loadcnt_dscnt 0x0", "s_wait_storecnt 0x0", "s_wait_kmcnt 0x0")


class Typed:
    """Stands in for a listing. It has only the line that is being run."""

    def __init__(self, chip):
        self.chip, self.marks, self.line = chip, {}, None

    def at(self, address):
        return self.line

    def source_line(self, address):
        return None

    def bytes_after(self, address):
        return 1024


class Stepper(Program):
    """Whatever a line leads to is a pause, and `next` says where that was."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.pauses, self.waits = {}, []

    def _block(self, context):
        block = Block()
        if context.known is not None:
            context = self.append(block, self.listing.line, context)
        return self.pause(block, context) if context else self.seal(block)

    def pause(self, block, context):
        for text in self.waits:
            self.append(block, Instruction.parse(text), context)
        block.add(context.address, [self.constants.operation(Code.PAUSE)])
        start = self.seal(block)
        self.pauses[start + 64 * len(block.operations)] = context
        return start

    def _link(self, block, address, exit, after):
        if exit.kind == "end":  # the wave must outlive its end, and so only finishes its work
            self.append(block, Instruction.parse("s_wait_idle"), after)
            exit = type(exit)("branch", if_zero=True)
        super()._link(block, address, exit, after)


def array(address, size, dtype):
    data = (ctypes.c_char * (size * np.dtype(dtype).itemsize)).from_address(address)
    return np.frombuffer(data, dtype)


class Bench:
    """Registers are read and set by name, and everything starts as defined junk.

    Each line is checked alone for hazards, and is followed by a wait for its ordinary accesses.
    `wave.pc` is where the line ends.
    """

    def __init__(self, core, chip="gfx1250"):
        self.chip, lanes = chip, CHIPS[chip].lanes
        self.memory, self.options = GlobalMemory(), Options()
        self._core = library.load(core)
        self._program = Stepper(self._core, Typed(chip), 0)
        kernel = Kernel(
            *("bench", chip, [], 0, lanes, (), (), False, 0, LDS_BYTES, 64),
            rsrc1=63,
            rsrc2=0,
            rsrc3=0,
            properties=0,
            preload=0,
        )
        self._entry = EntryState(kernel, Geometry((1, 1, 1), (lanes, 1, 1)), [], self.memory)
        self._context = Context(0, 0xF0, vgprs_of(kernel))
        self._regions = self.memory.regions()
        dispatch = self._entry.dispatch
        dispatch.entry, dispatch.regions = self._program._block(self._context), 0
        self._launch = self._core.call.begin_launch(ctypes.addressof(dispatch))
        self._worker = self._core.call.begin_worker(self._launch)
        self._advance()
        view = WaveView()
        self._core.call.view_wave(self._worker, ctypes.addressof(view))
        rows = Slot.VGPR0 - Slot.ROWS + dispatch.vgprs
        file = array(view.registers, Slot.ROWS + rows * lanes, np.uint32)
        vgpr = file[Slot.ROWS :].reshape(rows, lanes)[Slot.VGPR0 - Slot.ROWS :]
        vgpr[:], file[Slot.SCC] = Layout.JUNK_BYTE * 0x01010101, 0
        self.wave = SimpleNamespace(lanes=lanes, pc=0, vgpr=vgpr, sgpr=file[: Slot.SCC + 1])
        self.lds = SimpleNamespace(data=array(view.lds, LDS_BYTES, np.uint8))
        self.undefined_lds = array(view.undefined_lds, LDS_BYTES, np.uint8)
        self.undefined_lds[:] = 0
        self._next = array(view.next, 1, np.uint64)
        self._conditions = array(view.conditions, Slot.VGPR0 + dispatch.vgprs, np.uint8)
        self._program.waits = ORDINARY_WAITS if lanes == 32 else ["s_waitcnt lgkmcnt(0)"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._core.call.end_worker(self._worker)
        self._core.call.end_launch(self._launch, False)

    def load_at(self, address):
        self._program.base = address

    def run(self, *lines):
        program = self._program
        for text in lines:
            self._conditions[:] = 0
            line = program.listing.line = Instruction.parse(text, self.wave.pc, 0, self.chip)
            block, context = Block(), self._context._replace(address=self.wave.pc)
            context = context._replace(history=context.history._replace(has_used_valu=True, nops=2))
            after = program.append(block, line, context)
            self._next[0] = program.pause(block, after) if after else program.seal(block)
            self._advance()
            after = program.pauses[int(self._next[0])]
            self._context, self.wave.pc = Context(0, after.mode, after.vgprs), after.address

    def _advance(self):
        dispatch, regions = self._entry.dispatch, self.memory.regions()
        if regions["address"].tolist() != self._regions["address"].tolist() or not dispatch.regions:
            regions["state"] = RegionState.TRACKED
            self._regions = regions
            dispatch.regions, dispatch.region_count = regions.ctypes.data, len(regions)
        execution = Execution(self._core, self._program, self._entry, self.memory, self.options)
        while execution.advance(self._worker) != Status.PAUSED:
            if failure := execution.take_failure():
                raise failure
        self.warnings = execution.warnings

    def allocate(self, array: np.ndarray) -> int:
        return self.memory.allocate("the buffer", array.reshape(-1).view(np.uint8))

    def __setitem__(self, name: str, value) -> None:
        file, numbers = self._locate(name)
        for index, number in enumerate(numbers):
            file[number] = value >> 32 * index & 0xFFFFFFFF

    def __getitem__(self, name: str):
        """An SGPR's value, or the list of a VGPR's."""
        file, numbers = self._locate(name)
        parts = [np.array(file[n].tolist(), object) << 32 * i for i, n in enumerate(numbers)]
        return np.array(sum(parts), object).tolist()

    def _locate(self, name: str):
        if re.match(r"[va][\d\[]", name):
            return self.wave.vgpr, [slot - Slot.VGPR0 for slot in find_vgprs(name)]
        return self.wave.sgpr, [Slot.SCC] if name == "scc" else find_sgprs(name)
