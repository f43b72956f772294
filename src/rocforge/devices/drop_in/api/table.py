"""Turns the words of a call into the arguments of the function that implements it."""

import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar, get_args

from rocforge.devices.drop_in.client import Call
from rocforge.devices.drop_in.errors import Code
from rocforge.devices.drop_in.runtime import Runtime
from rocforge.gpu import geometry

F = TypeVar("F", bound=Callable[..., int | None])


def _uint(words: Iterator[int]) -> int:
    return next(words) % 2**32


def _int(words: Iterator[int]) -> int:
    return (next(words) + 2**31) % 2**32 - 2**31


def _dim3(words: Iterator[int]) -> geometry.Dim3:
    y, x = divmod(next(words), 2**32)
    return x, y, _uint(words)


# The types of parameters, each with the way to take it from the words.
Pointer = Annotated[int, next]
Size = Annotated[int, next]
Handle = Annotated[int, next]
Int = Annotated[int, _int]
Uint = Annotated[int, _uint]
Dim3 = Annotated[geometry.Dim3, _dim3]

FUNCTIONS: dict[str, tuple[Callable[..., int | None], list[Any]]] = {}


def exported(*aliases: str) -> Callable[[F], F]:
    """Makes a function one of HIP's, also under names that mean the same here.

    It may leave out the last of HIP's parameters. One with a default is never read from the call.
    It succeeds unless it raises a `HipError`, and what it returns takes the place of the code.
    """

    def add(function: F) -> F:
        _, *parameters = inspect.signature(function).parameters.values()
        readers = [get_args(p.annotation)[1] for p in parameters if p.default is p.empty]
        FUNCTIONS.update(dict.fromkeys((function.__name__, *aliases), (function, readers)))
        return function

    return add


def run(hip: Runtime, call: Call) -> int:
    # The forms for a default stream in each thread do the same, as all work is done at once.
    if (name := call.name.removesuffix("_spt")) not in FUNCTIONS:
        raise NotImplementedError(call.name)
    function, readers = FUNCTIONS[name]
    words = iter(call.words)
    return function(hip, *[read(words) for read in readers]) or Code.hipSuccess
