"""Finds the loads that are meant to race: those that a loop repeats until they see a change.

In LDS, and within a workgroup, nothing in the machine code marks such a load as atomic.
"""

import re
from collections.abc import Sequence

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.control import branch_distance
from rocforge.emulator.isa.syntax import find_sgprs, find_vgprs, split_half, split_signs
from rocforge.emulator.native.interface import Mark, Slot

# A loop that only waits is short, and its first turn may be peeled off just before it.
_LONGEST_LOOP, _LONGEST_PREAMBLE = 80, 30
_LOAD = re.compile(r"(ds|global|flat|buffer)_(load|read)(?!.*(_tr|lds))|s_load")
_ATOMIC = re.compile(r"_atomic_|^ds_.*_rtn")
_SWAP = re.compile(r"cmpswap|cmpst")
_WORK = re.compile(r"s_barrier|mma|^tensor_")
_NO_RESULT = re.compile(r"store|write_b|^s_(wait|c?branch|sleep|nop|delay|clause|set)|_inv|_wb")
_CONDITIONS = {"scc": Slot.SCC, "vcc": Slot.VCC, "exe": Slot.EXEC}


def find_polls(code: Sequence[Instruction]) -> dict[int, int]:
    """The marks of accesses, by address."""
    marks: dict[int, int] = {}
    positions = {instruction.address: n for n, instruction in enumerate(code)}
    for end, branch in enumerate(code):
        if not branch.text.startswith(("s_cbranch", "s_branch")):
            continue
        start = positions.get(branch.address + 4 + branch_distance(branch.operands[0]), end + 1)
        loop = code[start : end + 1]
        if len(loop) > _LONGEST_LOOP or any(_WORK.search(each.mnemonic) for each in loop):
            continue
        for access, mark in _waiting_accesses(loop):
            marks[access.address] = marks.get(access.address, 0) | mark
            if peeled := _twin(access, code[max(start - _LONGEST_PREAMBLE, 0) : start]):
                marks[peeled.address] = marks.get(peeled.address, 0) | mark
    return marks


def _waiting_accesses(loop: Sequence[Instruction]) -> list[tuple[Instruction, int]]:
    found = []
    # A poll that invalidates its cache each time sees other workgroups' stores.
    reach = Mark.COHERENT.value * any("_inv" in each.mnemonic for each in loop)
    for position, each in enumerate(loop):
        name = each.mnemonic
        if _SWAP.search(name):  # the load that gives its first guess may be stale
            found.append((each, Mark.COHERENT.value))
        elif _LOAD.match(name) or _ATOMIC.search(name):
            after = [*loop[position + 1 :], *loop[:position]]
            address = _slots(each.operands[1:2] if _ATOMIC.search(name) else each.operands[1:])
            if _decides_a_branch(_effects(each)[1], after) and _is_fixed(address, [each, *after]):
                found.append((each, Mark.POLLS.value | reach))
    return found


def _twin(access: Instruction, before: Sequence[Instruction]) -> Instruction | None:
    """The last load before a loop that may be of the same word."""
    space = access.mnemonic.partition("_")[0]
    is_swap = _SWAP.search(access.mnemonic)
    for each in reversed(before):
        if "s_barrier" in each.mnemonic:
            break
        if is_swap and _LOAD.match(each.mnemonic) and each.mnemonic.startswith((space, "s_")):
            if each.mnemonic.startswith(space) or space == "global":
                return each
        elif (each.mnemonic, each.modifiers) == (access.mnemonic, access.modifiers):
            return each
    return None


def _decides_a_branch(tainted: set[int], after: Sequence[Instruction]) -> bool:
    tainted = set(tainted)
    for each in [*after, *after]:  # the test may come in the next turn
        if (
            each.mnemonic.startswith("s_cbranch_")
            and _CONDITIONS.get(each.mnemonic[10:13]) in tainted
        ):
            return True
        reads, writes = _effects(each)
        tainted = tainted | writes if reads & tainted else tainted - writes
    return False


def _is_fixed(slots: set[int], loop: Sequence[Instruction]) -> bool:
    """Whether every turn of the loop gives these registers the same values, where it begins."""
    changing = set().union(*(_effects(each)[1] for each in loop))
    for each in loop:
        reads, writes = _effects(each)
        is_load = _LOAD.match(each.mnemonic) or _ATOMIC.search(each.mnemonic)
        changing = changing | writes if is_load or reads & changing else changing - writes
    return not slots & changing


def _effects(instruction: Instruction) -> tuple[set[int], set[int]]:
    """Roughly, the slots that it reads and those that it writes."""
    name, operands = instruction.mnemonic, instruction.operands
    if " :: " in instruction.text:
        halves = [_effects(Instruction.parse(text)) for text in instruction.text.split(" :: ")]
        return halves[0][0] | halves[1][0], halves[0][1] | halves[1][1]
    if _NO_RESULT.search(name) and not _ATOMIC.search(name):
        return _slots(operands), set()
    if name.startswith(("s_cmp", "s_bitcmp", "v_cmpx")):
        return _slots(operands), {Slot.EXEC if name[0] == "v" else Slot.SCC}
    updates = re.search("fmac|addk|mulk|bitset|cmov", name)
    reads, writes = _slots(operands[0 if updates else 1 :]), _slots(operands[:1])
    reads |= {Slot.SCC} if "cselect" in name or "_ci_" in name else set()
    writes |= {Slot.EXEC} if "saveexec" in name else set()
    sets_scc = re.match("s_(and|or|xor|n?not|bfe|lsh|ashr|(add|sub)(?!_nc))", name)
    return reads, writes | ({Slot.SCC} if sets_scc else set())


def _slots(operands: Sequence[str]) -> set[int]:
    bare = (split_half(split_signs(text)[0])[0] for text in operands)
    return {slot for text in bare for slot in find_vgprs(text) or find_sgprs(text) or ()}
