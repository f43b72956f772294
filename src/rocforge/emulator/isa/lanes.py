"""The instructions that move data between lanes, or between a lane and an SGPR."""

import re
from collections.abc import Callable

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.operands import (
    scalar_reader,
    scalar_writer,
    vector_reader,
    vector_writer,
    vgprs,
)
from rocforge.emulator.isa.syntax import number_list
from rocforge.emulator.isa.table import Execute, Function, Special, Table
from rocforge.emulator.wave import Lanes, Wave
from rocforge.gpu.faults import unsupported

_ZERO = np.uint32(0)


def _read_first_lane(instruction: Instruction) -> Execute:
    write = scalar_writer(instruction.operands[0], "u32")
    source = vgprs(instruction.operands[1]).start
    # With no active lane this reads lane 0, as hardware does.
    return lambda wave: write(wave, wave.vgpr.item(source, int(wave.active.argmax())))


def _read_lane(instruction: Instruction) -> Execute:
    write = scalar_writer(instruction.operands[0], "u32")
    source = vgprs(instruction.operands[1]).start
    lane = scalar_reader(instruction.operands[2], "u32")
    return lambda wave: write(wave, wave.vgpr.item(source, lane(wave) % wave.lanes))


def _write_lane(instruction: Instruction) -> Execute:
    destination = vgprs(instruction.operands[0]).start
    value, lane = (scalar_reader(text, "u32") for text in instruction.operands[1:])

    def execute(wave: Wave) -> None:
        wave.vgpr[destination, lane(wave) % wave.lanes] = value(wave)

    return execute


def _permlane(origins: Function, checks_origin: bool = False) -> Special:
    """`origins` takes the lane numbers and the selector operands, and says what each lane reads.

    With `checks_origin`, the two `op_sel` bits do what DPP's `fi` and `bound_ctrl` do.
    """

    def decode(instruction: Instruction) -> Execute:
        destination, *sources = instruction.operands
        old, write = vector_reader(destination, "u32"), vector_writer(destination, "u32")
        data, *selectors = (vector_reader(text, "u32") for text in sources)
        fetches_inactive, reads_zero, *_ = number_list(instruction, "op_sel")
        lane = np.arange(instruction.lanes, dtype=np.uint32)

        def execute(wave: Wave) -> None:
            picks = origins(lane, *[read(wave) for read in selectors])
            values = data(wave).take(picks)
            if checks_origin and not fetches_inactive:
                values = np.where(wave.active[picks], values, _ZERO if reads_zero else old(wave))
            write(wave, values)

        return execute

    return Special(decode, ["op_sel"] if checks_origin else [])


def _nibble(lane: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return np.asarray(np.where(lane & 8, high, low) >> 4 * (lane & 7) & 15)


def _in_groups(function: Function) -> Special:
    """The last operand is a group's width. A lane that would read past its group reads itself."""

    def origins(lane: Lanes, amount: Lanes, widths: Lanes) -> Lanes:
        width = int(widths[0])
        if width.bit_count() != 1 or width > len(lane):
            raise unsupported(f"permuting lanes in groups of {width}")
        first, last = lane - lane % width, lane | width - 1
        wanted = function(lane.astype(np.int64), amount, first, last)
        return np.where(wanted <= last, wanted, lane)

    return _permlane(origins)


def _swap(distance: int) -> Special:
    """Swaps the odd groups of `distance` lanes in one register with the even ones in another."""

    def decode(instruction: Instruction) -> Execute:
        readers = [vector_reader(text, "u32") for text in instruction.operands]
        write_first, write_second = (vector_writer(text, "u32") for text in instruction.operands)
        lane = np.arange(instruction.lanes)
        partner, is_odd = lane ^ distance, lane & distance != 0
        fetches_inactive = "fi" in instruction.modifiers
        reads_zero = "bound_ctrl" in instruction.modifiers

        def execute(wave: Wave) -> None:
            first, second = (read(wave) for read in readers)
            crossed = np.where(is_odd, second[partner], first[partner])
            if not fetches_inactive:
                kept = _ZERO if reads_zero else np.where(is_odd, first, second)
                crossed = np.where(wave.active[partner], crossed, kept)
            write_first(wave, np.where(is_odd, crossed, first))
            write_second(wave, np.where(is_odd, second, crossed))

        return execute

    return Special(decode, ("fi", "bound_ctrl"))


def _gather(
    destination: str, source: str, origins: Callable[[Wave], Lanes], any_lane: bool = False
) -> Execute:
    """The LDS unit's crossbar, through which an inactive lane reads as 0."""
    read, write = vector_reader(source, "u32"), vector_writer(destination, "u32")
    if any_lane:
        return lambda wave: write(wave, read(wave).take(origins(wave)))
    return lambda wave: write(wave, (read(wave) * wave.active).take(origins(wave)))


def _addressed_lanes(instruction: Instruction) -> Callable[[Wave], Lanes]:
    address, offset = vector_reader(instruction.operands[1], "u32"), instruction.number("offset")
    return lambda wave: address(wave) + offset >> 2 & wave.lanes - 1


def _permute_backward(instruction: Instruction) -> Execute:
    destination, _, source = instruction.operands
    any_lane = "_fi_" in instruction.mnemonic
    return _gather(destination, source, _addressed_lanes(instruction), any_lane)


def _permute_forward(instruction: Instruction) -> Execute:
    """Each lane sends its value. The highest sender wins, and a lane without one gets 0."""
    destination, _, source = instruction.operands
    read, write = vector_reader(source, "u32"), vector_writer(destination, "u32")
    targets = _addressed_lanes(instruction)

    def execute(wave: Wave) -> None:
        received = np.zeros(wave.lanes, np.uint32)
        received[targets(wave)[wave.active]] = read(wave)[wave.active]
        write(wave, received)

    return execute


def _quad_pattern(lane: Lanes, *picks: int) -> Lanes:
    return np.asarray(lane & ~3 | np.take(picks, lane & 3))


def _bit_pattern(lane: Lanes, pattern: str) -> Lanes:
    """For each of the low five bits of the lane's number: 0, 1, preserve or invert."""
    keep, flip = (int("".join("01"[c in chosen] for c in pattern), 2) for chosen in ("pi", "1i"))
    return np.asarray(lane & (keep | ~31) ^ flip)


_SWIZZLES: dict[str, Function] = {
    "QUAD_PERM": _quad_pattern,
    "BITMASK_PERM": _bit_pattern,
    "SWAP": lambda lane, size: lane ^ size,
    "REVERSE": lambda lane, size: lane ^ size - 1,
    "BROADCAST": lambda lane, size, pick: lane & -size | pick,
    "ROTATE": lambda lane, is_right, n: lane & ~31 | (lane - n if is_right else lane + n) & 31,
}


def _swizzle(instruction: Instruction) -> Execute:
    match = re.search(r"swizzle\((\w+),(.*)\)", instruction.text)
    if "offset" in instruction.modifiers and not (match and match[1] in _SWIZZLES):
        raise unsupported(f"the pattern of {instruction.text}")
    mode, values = match.groups() if match else ("BROADCAST", "32,0")
    arguments = [int(x) if x.isdigit() else x.strip('"') for x in values.split(",")]
    origins = _SWIZZLES[mode](np.arange(instruction.lanes), *arguments)
    destination, source = instruction.operands
    return _gather(destination, source, lambda wave: origins)


TABLE: Table = {
    "v_readfirstlane_b32": Special(_read_first_lane),
    "v_readlane_b32": Special(_read_lane),
    "v_writelane_b32": Special(_write_lane),
    "v_permlane16_b32": _permlane(lambda lane, *s: lane >> 4 << 4 | _nibble(lane, *s), True),
    "v_permlanex16_b32": _permlane(lambda lane, *s: ~lane & 16 | _nibble(lane, *s), True),
    "v_permlane16_var_b32": _permlane(lambda lane, pick: lane & 16 | pick & 15, True),
    "v_permlanex16_var_b32": _permlane(lambda lane, pick: ~lane & 16 | pick & 15, True),
    "v_permlane_bcast_b32": _in_groups(lambda lane, n, first, last: first | n & last - first),
    "v_permlane_up_b32": _in_groups(lambda lane, n, first, _: lane - n * (lane - n >= first)),
    "v_permlane_down_b32": _in_groups(lambda lane, n, *_: lane + n),
    "v_permlane_xor_b32": _in_groups(lambda lane, n, *_: lane ^ n),
    "v_permlane16_swap_b32": _swap(16),
    "v_permlane32_swap_b32": _swap(32),
    "ds_bpermute_b32": Special(_permute_backward, ["offset"]),
    "ds_bpermute_fi_b32": Special(_permute_backward, ["offset"]),
    "ds_permute_b32": Special(_permute_forward, ["offset"]),
    "ds_swizzle_b32": Special(_swizzle, ["offset"]),
}
