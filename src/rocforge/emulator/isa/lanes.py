"""The instructions that move data between lanes, or between a lane and an SGPR."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.operands import gather, lanes_in, read, vgprs, write, write_words
from rocforge.emulator.isa.syntax import number_list
from rocforge.emulator.isa.table import Function, Special, Table
from rocforge.emulator.isa.values import Value, across_lanes, apply, maximum, select, table
from rocforge.emulator.native.interface import Code, Permute
from rocforge.gpu.faults import unsupported

Lanes = NDArray[Any]


def _to_scalar(instruction: Instruction, e: Emitter, lane: Value) -> None:
    destination, source, *_ = instruction.operands
    value = across_lanes("read_lane", "u32", False, read(e, source, "u32"), lane)
    write(e, destination, "u32", value)


def _read_first_lane(instruction: Instruction, e: Emitter) -> None:
    """With no active lane this reads lane 0, as hardware does."""
    _to_scalar(instruction, e, maximum(apply("trailing_zeros", e.exec, kind="i32"), 0))


def _read_lane(instruction: Instruction, e: Emitter) -> None:
    _to_scalar(instruction, e, read(e, instruction.operands[2], "u32"))


def _write_lane(instruction: Instruction, e: Emitter) -> None:
    old, value, lane = (read(e, text, "u32") for text in instruction.operands)
    e.reads_every_lane = True
    chosen = select(e.lane == lane & e.lanes - 1, value, old)
    write_words(e, instruction.operands[0], [chosen], masked=False)


def _permlane(origins: Function, checks_origin: bool = False) -> Special:
    """`origins` takes the lane numbers and the selector operands, and says what each lane reads.

    With `checks_origin`, the two `op_sel` bits do what DPP's `fi` and `bound_ctrl` do.
    """

    def translate(instruction: Instruction, e: Emitter) -> None:
        old, data, *selectors = (read(e, text, "u32") for text in instruction.operands)
        fetches_inactive, reads_zero, *_ = number_list(instruction, "op_sel")
        picks = origins(e.lane, *selectors)
        values = gather(data, picks)
        if checks_origin and not fetches_inactive:
            values = select(gather(lanes_in(e.exec), picks), values, 0 if reads_zero else old)
        write(e, instruction.operands[0], "u32", values)

    return Special(translate, ["op_sel"] if checks_origin else [])


def _nibble(lane: Value, low: Value, high: Value) -> Value:
    return select(lane & 8, high, low) >> 4 * (lane & 7) & 15


def _in_groups(function: Function) -> Special:
    """The last operand is a group's width. A lane that would read past its group reads itself."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        width = e.know(read(e, instruction.operands[3], "u32"))
        if width.bit_count() != 1 or width > e.lanes:
            raise unsupported(f"permuting lanes in groups of {width}")

        def origins(lane: Value, amount: Value, _: Value) -> Value:
            first, last = lane & -width, lane | width - 1
            wanted = function(lane, amount, first, last)
            return select((wanted >= first) & (wanted <= last), wanted, lane)

        _permlane(origins).translate(instruction, e)

    return Special(translate)


def _swap(distance: int) -> Special:
    """Swaps the odd groups of `distance` lanes in one register with the even ones in another.

    It reads inactive lanes too, whatever `fi` says.
    """

    def translate(instruction: Instruction, e: Emitter) -> None:
        first, second = (read(e, text, "u32") for text in instruction.operands)
        partner = table(lane ^ distance for lane in range(e.lanes))
        is_odd = table(lane & distance for lane in range(e.lanes))
        write(e, instruction.operands[0], "u32", select(is_odd, gather(second, partner), first))
        write(e, instruction.operands[1], "u32", select(is_odd, second, gather(first, partner)))

    return Special(translate, ("fi", "bound_ctrl"))


def _through_lds_unit(instruction: Instruction, e: Emitter, values: Value) -> None:
    """These touch no LDS, but count on dscnt as a load from it does."""
    destination = e.writing(vgprs(instruction.operands[0]).start)
    source = e.copy(values, in_lanes=True)
    e.operate(Code.PERMUTE, Permute(result=destination, source=source))


def _crossbar(instruction: Instruction, e: Emitter, origins: Value) -> None:
    """An inactive lane reads as 0, but for in the `fi` form."""
    values = gather(read(e, instruction.operands[-1], "u32"), origins)
    if "_fi_" not in instruction.mnemonic:
        values = select(gather(lanes_in(e.exec), origins), values, 0)
    _through_lds_unit(instruction, e, values)


def _addressed_lanes(instruction: Instruction, e: Emitter) -> Value:
    address: Value = read(e, instruction.operands[1], "u32")
    return address + instruction.number("offset") >> 2


def _permute_backward(instruction: Instruction, e: Emitter) -> None:
    _crossbar(instruction, e, _addressed_lanes(instruction, e))


def _permute_forward(instruction: Instruction, e: Emitter) -> None:
    """Each lane sends its value. The highest sender wins, and a lane without one gets 0."""
    targets = select(lanes_in(e.exec), _addressed_lanes(instruction, e) & e.lanes - 1, e.lanes)
    values = read(e, instruction.operands[2], "u32")
    _through_lds_unit(instruction, e, across_lanes("scatter", "u32", True, values, targets))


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


def _swizzle(instruction: Instruction, e: Emitter) -> None:
    match = re.search(r"swizzle\((\w+),(.*)\)", instruction.text)
    if "offset" in instruction.modifiers and not (match and match[1] in _SWIZZLES):
        raise unsupported(f"the pattern of {instruction.text}")
    mode, values = match.groups() if match else ("BROADCAST", "32,0")
    arguments = [int(x) if x.isdigit() else x.strip('"') for x in values.split(",")]
    _crossbar(instruction, e, table(_SWIZZLES[mode](np.arange(e.lanes), *arguments)))


TABLE: Table = {
    "v_readfirstlane_b32": Special(_read_first_lane),
    "v_readlane_b32": Special(_read_lane),
    "v_writelane_b32": Special(_write_lane),
    "v_permlane16_b32": _permlane(lambda lane, *s: lane >> 4 << 4 | _nibble(lane, *s), True),
    "v_permlanex16_b32": _permlane(lambda lane, *s: ~lane & 16 | _nibble(lane, *s), True),
    "v_permlane16_var_b32": _permlane(lambda lane, pick: lane & 16 | pick & 15, True),
    "v_permlanex16_var_b32": _permlane(lambda lane, pick: ~lane & 16 | pick & 15, True),
    "v_permlane_bcast_b32": _in_groups(lambda lane, n, first, last: first | n & last - first),
    "v_permlane_up_b32": _in_groups(lambda lane, n, *_: lane - n),
    "v_permlane_down_b32": _in_groups(lambda lane, n, *_: lane + n),
    "v_permlane_xor_b32": _in_groups(lambda lane, n, *_: lane ^ n),
    "v_permlane16_swap_b32": _swap(16),
    "v_permlane32_swap_b32": _swap(32),
    "ds_bpermute_b32": Special(_permute_backward, ["offset"]),
    "ds_bpermute_fi_b32": Special(_permute_backward, ["offset"]),
    "ds_permute_b32": Special(_permute_forward, ["offset"]),
    "ds_swizzle_b32": Special(_swizzle, ["offset"]),
}
