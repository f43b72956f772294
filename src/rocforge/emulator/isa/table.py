"""What the families' tables are made of."""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.wave import Wave
from rocforge.gpu.faults import unsupported

Execute = Callable[[Wave], None]
Function = Callable[..., Any]

# These steer caches, and change no value.
CACHE_MODIFIERS = ("th", "scope", "nv")

ORDERINGS: dict[str, Function] = {
    "eq": operator.eq,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}

# The suffix names an encoding. The listing spells out the same operands for all of them.
_ENCODING_SUFFIX = re.compile(r"(_e32|_e64)?(_dpp|_sdwa)?$")


class Definition(Protocol):
    @property
    def modifiers(self) -> Collection[str]:
        """Those that `decode` honours. Any other stops the run."""

    def decode(self, instruction: Instruction, /) -> Execute: ...


Table = Mapping[str, Definition]
D = TypeVar("D", bound=Definition)


@dataclass(frozen=True)
class Special:
    """An instruction that follows no pattern, and has a decoder of its own."""

    decode: Callable[[Instruction], Execute]
    modifiers: Collection[str] = ()


def base_name(mnemonic: str) -> str:
    return _ENCODING_SUFFIX.sub("", mnemonic)


def look_up(table: Mapping[str, D], instruction: Instruction) -> D:
    definition = table.get(base_name(instruction.mnemonic))
    if definition is None:
        raise unsupported(instruction.mnemonic)
    for modifier in instruction.modifiers:
        if modifier not in definition.modifiers:
            raise unsupported_modifier(instruction, modifier)
    return definition


def unsupported_modifier(instruction: Instruction, modifier: str) -> Exception:
    return unsupported(f"the modifier {modifier} of {instruction.mnemonic}")


def parse_signature(signature: str) -> tuple[list[str], list[str]]:
    """The types of the results and of the sources in, say, `u32 mask <- u32 u32`."""
    results, _, sources = signature.partition("<-")
    return results.split(), sources.split()


def uniform(type_name: str, sources: int = 2) -> str:
    """The signature in which the result and all the sources have one type."""
    return f"{type_name} <-" + f" {type_name}" * sources
