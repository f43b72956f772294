"""Translates a module's code into blocks of the core's operations, as waves first reach them."""

import ctypes
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator import hazards
from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.expert_mode import Dependencies
from rocforge.emulator.hazards import Finding, History
from rocforge.emulator.isa import decoding
from rocforge.emulator.isa.constants import Constants
from rocforge.emulator.isa.emitter import Emitter, Exit, NeedsValue, Translation
from rocforge.emulator.isa.hardware_registers import is_expert
from rocforge.emulator.isa.syntax import register_name
from rocforge.emulator.listing import Listing
from rocforge.emulator.native.interface import OPERATION, Case, Code, Jump, Slot
from rocforge.emulator.native.library import Core
from rocforge.emulator.replay import Replays
from rocforge.gpu.chips import CHIPS, GFX1250
from rocforge.gpu.faults import Fault, FaultKind, WarningKind, left_the_code

_PADDING_BYTES = 256


class Context(NamedTuple):
    """All that a block's translation depends on. `known` is what its first instruction needed."""

    address: int
    mode: int
    vgprs: int
    history: History = History()
    known: int | None = None


class _Link(NamedTuple):
    """The end of a block. `after` is the next instruction's context, or for a retry its own."""

    record: Jump
    exit: Exit
    after: Context
    dependencies: Dependencies


class Block:
    """Operations, each with the address of its instruction."""

    def __init__(self) -> None:
        self.operations: list[bytes] = []
        self.addresses: list[int] = []
        self.steps = 0
        self.replays, self.dependencies = Replays(), Dependencies()
        self.expert_code: list[tuple[Instruction, Translation]] = []

    def add(self, address: int, operations: list[bytes]) -> None:
        self.operations += operations
        self.addresses += [address % 2**32] * len(operations)


class Program:
    """`base` is what to add to an address in the listing to get that in global memory."""

    def __init__(self, core: Core, listing: Listing, base: int) -> None:
        self.listing, self.base = listing, base
        self.constants = Constants(core, CHIPS[listing.chip].lanes)
        self.earlier: dict[int, int] = {}  # by a notice's number: the other instruction
        self._translations: dict[object, Translation] = {}
        self._blocks: dict[Context, int] = {}
        self._expert_code: dict[Context, list[tuple[Instruction, Translation]]] = {}
        self._links: list[_Link] = []
        self._memory: list[NDArray[np.uint32]] = []
        self._lock = threading.Lock()

    def emitter(self, mode: int) -> Emitter:
        return Emitter(self.constants, mode, self.base)

    def entry(self, prologue: Translation, context: Context) -> int:
        """Code that runs a prologue, which counts as no instruction, and then goes to a context."""
        with self._lock:
            block = Block()
            block.add(context.address, prologue.operations)
            self._link(block, context.address, Exit("branch", if_zero=True), context)
            self.listing.at(context.address)
            return self.seal(block)

    def resolve(self, number: int, value: int) -> None:
        """Translates what a jump leads to: for a branch one of its ways, or else for a value."""
        with self._lock:
            record, exit, after, dependencies = self._links[number]
            if exit.kind == "branch":
                distance = exit.distance if bool(value) != exit.if_zero else 0
                record.is_backward[value] = distance < 0
                target = after._replace(address=after.address + distance)
                record.targets[value] = self._enter(target, dependencies)
                return
            if exit.kind == "jump":
                target = after._replace(address=value % 2**64 - self.base)
            else:
                target = after._replace(known=value % 2**64)
            case = Case(
                value=value, target=self._enter(target, dependencies), next=record.targets[0]
            )
            record.targets[0] = self.constants.keep(case)

    def append(self, block: Block, instruction: Instruction, context: Context) -> Context | None:
        """Adds an instruction, and gives the context after it unless it ends the block."""
        address, marks = instruction.address, self.listing.marks.get(instruction.address, 0)
        e = Emitter(self.constants, context.mode, self.base, marks, context.known)
        try:
            translation = self._translate(instruction, e, context)
        except NeedsValue as needed:
            exit = Exit("retry", e.copy(needed.value), needed.value.width)
            block.add(address, e.result.operations)
            self._link(block, address, exit, context)
            return None
        except Fault as fault:
            self._stop(block, address, fault)
            return None
        history = context.history
        if self.listing.chip == GFX1250:
            findings, history = hazards.check(
                history, instruction, translation, context.mode, context.vgprs
            )
            findings += block.replays.check(instruction, translation)
            if is_expert(context.mode):
                findings += block.dependencies.check(instruction, translation)
                block.expert_code.append((instruction, translation))
            if translation.exit and translation.exit.kind == "end":
                findings += self._check_padding(instruction)
            for finding in findings:
                self._report(block, address, finding)
        block.add(address, translation.operations)
        block.steps += 1
        after = Context(address + instruction.size, translation.mode, context.vgprs, history)
        if translation.exit:
            self._link(block, address, translation.exit, after)
        return None if translation.exit else after

    def seal(self, block: Block) -> int:
        """The address of the block's first operation."""
        dwords = np.frombuffer(bytearray(b"".join(block.operations)), np.uint32)
        dwords[1 :: OPERATION.size // 4] = block.addresses
        self._memory.append(dwords)
        return ctypes.addressof(ctypes.c_char.from_buffer(dwords.data))

    def _enter(self, start: Context, dependencies: Dependencies) -> int:
        """The block, behind reports of what is wrong only when a wave comes this way."""
        code = self._block(start)
        if not (findings := dependencies.check_beyond(self._expert_code.get(start, ()))):
            return code
        block = Block()
        for address, finding in findings.items():
            self._report(block, address, finding)
        self._link(block, start.address, Exit("branch", if_zero=True), start)
        return self.seal(block)

    def _block(self, start: Context) -> int:
        if start not in self._blocks:
            block = Block()
            context: Context | None = start
            while context:
                if instruction := self.listing.at(context.address):
                    context = self.append(block, instruction, context)
                else:
                    fault = left_the_code("look for a call through a bad pointer")
                    self._stop(block, context.address, fault)
                    break
            self._blocks[start], self._expert_code[start] = self.seal(block), block.expert_code
        return self._blocks[start]

    def _translate(self, instruction: Instruction, e: Emitter, context: Context) -> Translation:
        key = instruction.text, context.mode, context.vgprs, context.known, e.marks
        if (translation := self._translations.get(key)) is None:
            decoding.translate(instruction, e)
            translation = e.result
            last = max(translation.reads | translation.writes, default=0)
            if last >= Slot.VGPR0 + context.vgprs:
                raise Fault(
                    FaultKind.BAD_KERNEL_DESCRIPTOR,
                    f"the code uses {register_name(last)}, but there are {context.vgprs} VGPRs",
                    "raise .amdhsa_next_free_vgpr, or check which banks are selected",
                )
            if not translation.depends_on_address:
                self._translations[key] = translation
        return translation

    def _check_padding(self, end: Instruction) -> list[Finding]:
        if self.listing.bytes_after(end.address) >= end.size + _PADDING_BYTES:
            return []
        message = f"fewer than {_PADDING_BYTES} loaded bytes follow code that is fetched ahead"
        return [Finding(Fault(WarningKind.PADDING, message, "end it with s_code_end"), True)]

    def _report(self, block: Block, address: int, finding: Finding) -> None:
        e = self.emitter(0)
        e.notice(finding.fault, finding.is_warning)
        if finding.earlier is not None:
            self.earlier[len(self.constants.notices) - 1] = finding.earlier
        block.add(address, e.result.operations)

    def _stop(self, block: Block, address: int, fault: Fault) -> None:
        """A wave cannot go on from such a fault. If it is allowed, the wave ends."""
        self._report(block, address, Finding(fault))
        block.add(address, [self.constants.operation(Code.END, Jump(steps=block.steps))])

    def _link(self, block: Block, address: int, exit: Exit, after: Context) -> None:
        record = Jump(number=len(self._links), steps=block.steps)
        record.condition, record.width = exit.slot, exit.width
        record.is_backward[0] = exit.kind == "jump"  # a loop of these must end its turn too
        self._links.append(_Link(record, exit, after, block.dependencies))
        code = {"branch": Code.JUMP, "end": Code.END}.get(exit.kind, Code.SWITCH)
        block.add(address, [self.constants.operation(code, record)])
