"""Turns the values that Python code passes into a launch's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocforge.core.errors import UsageError
from rocforge.gpu import numbers, parameter_types
from rocforge.gpu.code_object import Kernel, Parameter
from rocforge.gpu.launch import Argument, Array, Buffer
from rocforge.kernels import placing
from rocforge.kernels.placing import Placement, Strided


@dataclass(frozen=True)
class Converted:
    args: list[Argument]
    arrays: dict[int, Placement]  # by the number of the argument


def convert(args: Sequence[Array | Argument | int | float], kernel: Kernel) -> Converted:
    """Arrays that overlap share a buffer, and a Python number takes its parameter's type."""
    parameters = [parameter for parameter in kernel.parameters if not parameter.is_hidden]
    if len(args) != len(parameters):
        raise UsageError(
            f"{kernel.name} takes {len(parameters)} arguments, not {len(args)}",
            f"their sizes in bytes must be {[parameter.size for parameter in parameters]}",
        )
    values: dict[int, Argument] = {}
    buffers: dict[int, Buffer] = {}
    for number, type_name in enumerate(parameter_types.type_names(kernel)):
        arg, parameter, what = args[number], parameters[number], f"argument {number}"
        if isinstance(arg, np.ndarray | Buffer):
            buffers[number] = _buffer(what, arg, parameter, type_name)
        elif isinstance(arg, np.generic) or not isinstance(arg, int | float):
            values[number] = arg
        else:
            values[number] = _number(what, arg, parameter, type_name)
    arrays = placing.place(buffers)
    values |= {number: placement.memory for number, placement in arrays.items()}
    return Converted([values[number] for number in range(len(args))], arrays)


def _buffer(what: str, arg: Array | Buffer, parameter: Parameter, type_name: str) -> Buffer:
    if parameter_types.number_type(type_name, parameter.size) is not None:
        raise UsageError(f"{what} is {type_name}, but was given an array", "pass a number")
    buffer = arg if isinstance(arg, Buffer) else Buffer(what, arg)
    if not (buffer.initial.flags.c_contiguous or isinstance(buffer, Strided)):
        raise UsageError(
            f"{what} is not contiguous in row-major order, and a pointer carries no strides",
            "pass np.ascontiguousarray(a) if the kernel takes it packed; if the kernel follows "
            "its strides, pass the memory itself, such as m for m.T or m.ravel()[2:] for m[:, 2:]",
        )
    return buffer


def _number(what: str, value: int | float, parameter: Parameter, type_name: str) -> Argument:
    is_pointer = parameter.kind != "by_value"
    if parameter_types.is_vector(type_name) or (is_pointer and isinstance(value, float)):
        raise UsageError(
            f"{what} is {type_name or 'a pointer'}, but was given the number {value}",
            "pass an array for a pointer, and its bytes for a vector",
        )
    dtype = parameter_types.number_type(type_name, parameter.size)
    try:
        if dtype is not None:
            return numbers.typed(value, dtype)
        if isinstance(value, int):
            return value.to_bytes(parameter.size, "little", signed=value < 0)
        if parameter.size in (2, 4, 8):
            return numbers.typed(value, np.dtype(f"f{parameter.size}"))
    except OverflowError:
        pass
    described = f"has {parameter.size} bytes" if dtype is None else f"is {type_name}"
    raise UsageError(f"{what} {described}, and cannot hold {value}")
