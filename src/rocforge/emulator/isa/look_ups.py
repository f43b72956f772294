"""`v_perm_pk16_*`: sixteen look-ups at once, in a table of sixteen entries."""

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.operands import read, write_words
from rocforge.emulator.isa.table import Special, Table
from rocforge.emulator.isa.values import Value, constant, join, select
from rocforge.gpu.faults import Fault, FaultKind


def _look_up_sixteen(bits: int) -> Special:
    """Each nibble of the last source picks an entry from the first two, the first being on top."""

    def words_of(e: Emitter, text: str, count: int) -> list[Value]:
        value = read(e, text, f"u{32 * count}")
        return [value.low, value.high][:count]

    def translate(instruction: Instruction, e: Emitter) -> None:
        result, high, low, picks = instruction.operands
        table = words_of(e, low, 1 + (bits > 4)) + words_of(e, high, 1 + (bits > 6))
        table += [constant(0)] * (5 - len(table))
        indices, words = read(e, picks, "u64"), [constant(0)] * 5
        for element in range(16):
            start = ((indices >> 4 * element).low & 15) * bits
            pair = join(*table[:2])
            for word in range(1, bits // 2):
                pair = select(start >> 5 == word, join(*table[word : word + 2]), pair)
            word, shift = divmod(element * bits, 32)
            entry = (pair >> (start & 31) & (1 << bits) - 1) << shift
            words[word] |= entry.low
            if shift + bits > 32:
                words[word + 1] |= entry.high
        message = "v_perm_pk16 runs with no active lane, so no safe instruction can follow it"
        fault = Fault(FaultKind.ERRATUM, message, "keep the branch that skips it")
        e.notice(fault, is_warning=True, when=e.exec == 0)
        write_words(e, result, words[: bits // 2])

    return Special(translate)


TABLE: Table = {f"v_perm_pk16_b{bits}_u4": _look_up_sixteen(bits) for bits in (4, 6, 8)}
