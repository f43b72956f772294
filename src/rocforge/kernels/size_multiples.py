"""Reads, and enforces, the multiples that a kernel's transfers need its sizes and strides to be."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from rocforge.core.errors import UsageError
from rocforge.gpu.code_object import CodeObject, parsing
from rocforge.gpu.launch import Buffer

# The pass tdm-record-size-multiples writes a table of these, in a symbol named after the kernel.
_ENTRY = struct.Struct("<QQ")
_SUFFIX = ".size_multiples"


@dataclass(frozen=True)
class SizeMultiple:
    """`argument` counts the explicit arguments from 0, as they are passed: a memref is several."""

    argument: int
    multiple: int


def read_size_multiples(code_object: CodeObject, kernel: str) -> list[SizeMultiple]:
    _, table = code_object.symbol(kernel + _SUFFIX) or (0, b"")
    with parsing():
        return [SizeMultiple(*entry) for entry in _ENTRY.iter_unpack(table)]


def check_size_multiples(
    code_object: CodeObject, kernel: str, values: Sequence[Buffer | bytes]
) -> None:
    """Refuses a size or stride that would cut a pass, or a recast element, in two."""
    for required in read_size_multiples(code_object, kernel):
        number, multiple = required.argument, required.multiple
        if number >= len(values) or not multiple:
            raise UsageError(
                f"{kernel}{_SUFFIX} is damaged: it wants argument {number} of {len(values)} "
                f"to be a multiple of {multiple}",
                "compile the kernel again",
            )
        value = values[number]
        if isinstance(value, Buffer):
            raise UsageError(
                f"argument {number} of {kernel} is a size, but was given the buffer {value.name}",
                "a memref is passed as two pointers, then its offset, sizes and strides",
            )
        size = int.from_bytes(value, "little", signed=True)
        if size % multiple:
            raise UsageError(
                f"argument {number} of {kernel} is {size}, but must be a multiple of {multiple}, "
                "or a transfer would move the wrong elements",
                f"pad the tensor to {size + -size % multiple}, "
                "or use a kernel with another step or internal_type",
            )
