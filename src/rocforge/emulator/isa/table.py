"""What the families' tables are made of."""

import functools
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.emitter import Emitter
from rocforge.gpu.faults import unsupported

Function = Callable[..., Any]

# These steer caches. The scope also says whether an access is coherent.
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
        """Those that `translate` honours. Any other stops the run."""

    def translate(self, instruction: Instruction, e: Emitter, /) -> None: ...


Table = Mapping[str, Definition]
D = TypeVar("D", bound=Definition)


@dataclass(frozen=True)
class Special:
    """An instruction that follows no pattern, and has a function of its own."""

    translate: Callable[[Instruction, Emitter], None]
    modifiers: Collection[str] = ()


@functools.cache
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


@functools.cache
def parse_signature(signature: str) -> tuple[list[str], list[str]]:
    """The types of the results and of the sources in, say, `u32 mask <- u32 u32`."""
    results, _, sources = signature.partition("<-")
    return results.split(), sources.split()


def uniform(type_name: str, sources: int = 2) -> str:
    """The signature in which the result and all the sources have one type."""
    return f"{type_name} <-" + f" {type_name}" * sources
