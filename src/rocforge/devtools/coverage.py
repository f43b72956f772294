"""Lists the gfx1250 instructions that the emulator does not cover.

    python -m rocforge.devtools.coverage

LLVM's assembler has a table of all mnemonics, and says of each whether gfx1250 has it.
"""

import re
from pathlib import Path

from elftools.elf.elffile import ELFFile

from rocforge.bases.prefix import Toolchain
from rocforge.core import process
from rocforge.core.settings import Settings
from rocforge.emulator.isa import dual
from rocforge.emulator.isa.decoding import INSTRUCTIONS
from rocforge.emulator.isa.table import base_name
from rocforge.gpu.chips import GFX1250
from rocforge.inputs import recipes
from rocforge.store.forge import Forge
from rocforge.toolchain.build import build

# TableGen writes the table as one string, in which each name follows its length.
_KNOWN_ENTRY = b"\x08s_endpgm"
_NAME = re.compile(rb"[a-z][a-z0-9_]*")


def mnemonics(library: Path) -> set[str]:
    """Those of every AMD GPU, from the assembler's table in libLLVM."""
    with library.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".rodata")
        data = section.data() if section else b""
    inside = data.index(_KNOWN_ENTRY)
    start, end = data.rindex(b"\0", 0, inside), data.index(b"\0", inside)
    # The table's first name is empty, so the search for its start stops at that name's length.
    names, position = set(), start + 1
    while position < end:
        name = data[position + 1 : position + 1 + data[position]]
        names |= {name.decode()} if _NAME.fullmatch(name) else set()
        position += 1 + data[position]
    return names


def of_gfx1250(toolchain: Toolchain) -> set[str]:
    """Those that the assembler accepts for it, among which are some older spellings."""
    library = next(toolchain.prefix.glob("lib/libLLVM.so*"))
    names = sorted(mnemonics(library))
    target = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={GFX1250}", "-mattr=+real-true16"]
    argv = [str(toolchain.tool("llvm-mc")), *target]
    errors = process.run(argv, stdin=["\n".join(names).encode()], check=False).stderr
    absent = re.findall(
        r"error: (?:instruction not supported|invalid instruction).*\n(\w+)", errors
    )
    return {base_name(name) for name in set(names).difference(absent)}


def is_covered(name: str) -> bool:
    return name in INSTRUCTIONS or name.replace("v_dual_", "v_") in dual.HALVES


def main() -> None:
    names = of_gfx1250(build(Forge(Settings.load()), recipes.load_bundled()))
    missing = sorted(name for name in names if not is_covered(name))
    print(*missing, sep="\n")
    covered = len(names) - len(missing)
    print(f"{covered} of {len(names)} mnemonics are covered: {covered / len(names):.0%}")


if __name__ == "__main__":
    main()
