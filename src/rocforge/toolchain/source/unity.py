"""Groups a library's files into batches that are compiled as one.

A file follows another only if it could not tell: it mentions none of the other's private names,
and it opens every namespace that the other has opened. Macros are undone after each file.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from elftools.elf.elffile import ELFFile

from rocforge.toolchain.source.outline import Outline

# About a minute and 1.5 GB for the compiler.
_MAX_BYTES = 450_000
_MAX_FILES = 24
_GENERATED_CODE_BYTES = 150_000
# In a batch's object, it names the files. So an overlay needs nothing but the archives.
_SECTION = ".rocforge.batch"


@dataclass
class _Batch:
    files: list[str] = field(default_factory=list)
    size: int = 0
    namespaces: frozenset[str] = frozenset()
    declares: set[str] = field(default_factory=set)

    def accepts(self, file: Outline) -> bool:
        return (
            len(self.files) < _MAX_FILES
            and self.size + _weight(file) <= _MAX_BYTES
            and self.namespaces <= file.namespaces
            and self.declares.isdisjoint(file.mentions)
        )

    def add(self, name: str, file: Outline) -> None:
        self.files.append(name)
        self.size += _weight(file)
        self.namespaces = file.namespaces
        self.declares |= file.declares


def batches(files: Mapping[str, Outline]) -> list[list[str]]:
    """Of two files or more. The files that are in none are compiled alone."""
    made: list[_Batch] = []
    for name in sorted(files, key=lambda name: (len(files[name].namespaces), name)):
        fitting = [batch for batch in made if batch.accepts(files[name])]
        if not fitting:
            made.append(_Batch())
        closest = max(fitting or made[-1:], key=lambda batch: len(batch.namespaces))
        closest.add(name, files[name])
    return [batch.files for batch in made if len(batch.files) > 1]


def text(files: Mapping[str, Sequence[str]], root: str) -> str:
    """The source of a batch, from its files below `root` and the macros that each defines."""
    lines = []
    for name, macros in files.items():
        lines += [f'#pragma push_macro("{macro}")' for macro in macros]
        lines += [f'#include "{root}/{name}"']
        lines += [f'#pragma pop_macro("{macro}")' for macro in macros]
    # The flag "e" keeps the section out of whatever is linked.
    record = [f'.pushsection {_SECTION},"e"', *(f'.asciz "{n}"' for n in files), ".popsection"]
    return "\n".join([*lines, 'asm(R"(', *record, ')");']) + "\n"


def files_in(code: bytes) -> list[str]:
    """The files that a batch's object was compiled from. Any other object names none."""
    section = ELFFile(io.BytesIO(code)).get_section_by_name(_SECTION)
    return section.data().decode().split("\0")[:-1] if section else []


def _weight(file: Outline) -> int:
    generated = [n for n in file.directives.includes if n.endswith('.inc"') and ".h.inc" not in n]
    return file.size + _GENERATED_CODE_BYTES * len(set(generated))
