"""A code object's instructions, disassembled a function at a time as they are asked for."""

import bisect
import functools
from pathlib import Path, PurePosixPath

from elftools.dwarf.lineprogram import LineProgram

from rocforge.emulator.disassembly import Instruction, disassemble
from rocforge.emulator.polling import find_polls
from rocforge.gpu.code_object import CodeObject


class Listing:
    def __init__(self, code_object: CodeObject, objdump: Path) -> None:
        self.chip = code_object.chip
        self.marks: dict[int, int] = {}
        self._code_object, self._objdump = code_object, objdump
        self._instructions: dict[int, Instruction] = {}
        self._sections = code_object.code_ranges()
        self._image_bytes = code_object.image_bytes()
        self._starts = code_object.function_starts()
        self._listed: set[int] = set()

    def at(self, address: int) -> Instruction | None:
        if address not in self._instructions:
            self._list_function(address)
        return self._instructions.get(address)

    def bytes_after(self, address: int) -> int:
        """How much of the loaded image follows."""
        return self._image_bytes - address

    def source_line(self, address: int) -> str | None:
        """As `file:line`, if the code object has line tables."""
        position = bisect.bisect(self._lines, address, key=lambda row: row[0])
        return self._lines[position - 1][1] or None if position else None

    def _list_function(self, address: int) -> None:
        section = next((section for section in self._sections if address in section), None)
        if section is None:
            return
        bounds = [section.start, *(s for s in self._starts if s in section), section.stop]
        position = bisect.bisect(bounds, address)
        span = range(bounds[position - 1], bounds[position])
        if span.start not in self._listed:
            code = disassemble(self._code_object.data, self._objdump, self.chip, span)
            self.marks |= find_polls(list(code.values()))
            self._instructions |= code
            self._listed.add(span.start)

    @functools.cached_property
    def _lines(self) -> list[tuple[int, str]]:
        rows: list[tuple[int, str]] = []
        try:
            dwarf = self._code_object.elf.get_dwarf_info(False, follow_links=False)
            for unit in dwarf.iter_CUs() if dwarf.has_debug_info else ():
                if program := dwarf.line_program_for_CU(unit):
                    rows += _rows(program)
        except Exception:  # damaged line tables must not hide the report that wanted them
            return []
        return sorted(rows, key=lambda row: (row[0], bool(row[1])))


def _rows(program: LineProgram) -> list[tuple[int, str]]:
    """Line 0, and the end of a sequence, give no text."""
    header = program.header
    first = 0 if header["version"] >= 5 else 1
    folders = [b""] * first + list(header["include_directory"])
    files = [
        PurePosixPath(*(part.decode(errors="replace") for part in (folders[f.dir_index], f.name)))
        for f in header["file_entry"]
    ]
    states = [entry.state for entry in program.get_entries() if entry.state]
    return [
        (s.address, "" if s.end_sequence or not s.line else f"{files[s.file - first]}:{s.line}")
        for s in states
    ]
