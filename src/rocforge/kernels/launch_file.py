"""Reads a launch file: a code object, a kernel in it, a grid, and arguments."""

import builtins
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import msgspec

from rocforge.core import documents
from rocforge.core.errors import UsageError, suggest
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import FaultKind
from rocforge.gpu.launch import Array, Buffer, Launch, Pointer, Tolerance, three_sizes
from rocforge.gpu.numbers import NARROW_FLOATS
from rocforge.kernels import npy

FORMAT = 1
MAX_CODE_OBJECT_BYTES = 256 << 20

_SCALARS = {"i32": "<i", "u32": "<I", "i64": "<q", "u64": "<Q", "f32": "<f", "f64": "<d"}
# The kinds of argument that a key goes with, if not only with a buffer.
_PARTNERS = {"offset": ["pointer"], "pointers": ["buffer", "bytes"]}


class ArgumentSpec(msgspec.Struct):
    buffer: str | None = None
    expect: str | msgspec.UnsetType | None = msgspec.UNSET
    dtype: str | None = None
    rtol: float | None = None
    atol: float | None = None
    straddle_4gib: int | None = None
    pointer: str | None = None
    offset: int | None = None
    pointers: dict[int, str] | None = None
    bytes: str | None = None
    i32: int | None = None
    u32: int | None = None
    i64: int | None = None
    u64: int | None = None
    f32: float | None = None
    f64: float | None = None

    def __post_init__(self) -> None:
        if self.expect in (None, ""):
            raise ValueError("expect is empty: name a .npy file, or leave the key out")
        fields = msgspec.structs.asdict(self).items()
        given = {key for key, value in fields if value not in (None, msgspec.UNSET)}
        kinds = ["buffer", "pointer", "bytes", *_SCALARS]
        if len(given.intersection(kinds)) != 1:
            raise ValueError(f"an argument has exactly one of {', '.join(kinds)}")
        for key in sorted(given.difference(kinds)):
            if given.isdisjoint(partners := _PARTNERS.get(key, ["buffer"])):
                raise ValueError(f"{key} goes with {' or '.join(partners)}")
        if not -(2**63) <= (self.offset or 0) < 2**63:
            raise ValueError(f"offset {self.offset} does not fit in 64 bits")
        if given & {"rtol", "atol"} and "expect" not in given:
            raise ValueError("rtol and atol go with expect")
        if not all(0 <= (limit or 0) < float("inf") for limit in (self.rtol, self.atol)):
            raise ValueError("rtol and atol must be finite, and not negative")
        if self.dtype is not None and self.dtype not in NARROW_FLOATS:
            raise ValueError(f"dtype cannot be {self.dtype}; {suggest(self.dtype, NARROW_FLOATS)}")
        if self.buffer is None and self.pointer is None:
            self.value()

    def value(self) -> "builtins.bytes":
        if self.bytes is not None:
            digits = re.sub(r"^0x|\s", "", self.bytes)
            if not re.fullmatch(r"([0-9a-fA-F]{2})+", digits):
                raise ValueError("bytes must be pairs of hexadecimal digits")
            return bytes.fromhex(digits)
        kind = next(kind for kind in _SCALARS if getattr(self, kind) is not None)
        try:
            return struct.pack(_SCALARS[kind], getattr(self, kind))
        except (struct.error, OverflowError):
            raise ValueError(f"{getattr(self, kind)} does not fit in {kind}") from None


class LaunchSpec(msgspec.Struct):
    code_object: str
    kernel: str
    grid: list[int]
    block: list[int]
    args: list[ArgumentSpec] = []
    schema: int = FORMAT
    dynamic_lds: int = 0
    expect_fault: str | None = None
    cluster: list[int] | None = None
    allow: list[str] = []
    cooperative: bool = False
    buffers: dict[str, ArgumentSpec] = {}
    globals: dict[str, ArgumentSpec] = {}

    def __post_init__(self) -> None:
        for name, spec in [*self.buffers.items(), *self.globals.items()]:
            if spec.buffer is None:
                raise ValueError(f"{name} needs a buffer")
            if name in self.globals and (name in self.buffers or spec.straddle_4gib is not None):
                raise ValueError(f"{name} is a global, and so has its place in the code object")
        documents.check_format(self.schema, FORMAT)
        kinds = [kind.value for kind in FaultKind]
        if self.expect_fault and self.expect_fault not in kinds:
            raise ValueError(
                f"no fault is called {self.expect_fault}; {suggest(self.expect_fault, kinds)}"
            )


def load(path: Path) -> tuple[CodeObject, Launch]:
    """The code object and the launch. A folder stands for the launch.yaml in it."""
    path = _file_at(path)
    spec = documents.load(path, LaunchSpec)
    try:
        code_object = read_code_object(path.parent / Path(spec.code_object).expanduser())
        return code_object, _launch(spec, code_object, path.parent)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}", error.hint) from None


def inputs_of(path: Path) -> list[Path]:
    """The launch file, and the files that it names."""
    path = _file_at(path)
    spec = documents.load(path, LaunchSpec)
    specs = [*spec.args, *spec.buffers.values(), *spec.globals.values()]
    named = [spec.code_object, *(name for arg in specs for name in (arg.buffer, arg.expect))]
    return [path, *(path.parent / Path(name).expanduser() for name in named if name)]


def read_code_object(path: Path) -> CodeObject:
    _require_file(path)
    if path.stat().st_size > MAX_CODE_OBJECT_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_CODE_OBJECT_BYTES >> 20} MiB")
    return CodeObject(path.read_bytes())


def _file_at(path: Path) -> Path:
    return path / "launch.yaml" if path.is_dir() else path


def _launch(spec: LaunchSpec, code_object: CodeObject, folder: Path) -> Launch:
    specs = spec.buffers | spec.globals
    named = {name: _buffer(name, each, folder) for name, each in specs.items()}
    args = [_argument(arg, folder, named) for arg in spec.args]
    pointers: list[Pointer] = []
    for number, (arg, value) in enumerate(zip(spec.args, args, strict=True)):
        if isinstance(value, Buffer):
            pointers += _pointers(arg, value, value.initial.nbytes, named)
        else:
            pointers += _pointers(arg, number, len(value), named)
    for name, buffer in named.items():
        pointers += _pointers(specs[name], buffer, buffer.initial.nbytes, named)
    variables = [named[name] for name in spec.globals]
    _check_variables(variables, code_object)
    return Launch(
        kernel=spec.kernel,
        grid=three_sizes(spec.grid),
        block=three_sizes(spec.block),
        args=args,
        dynamic_lds=spec.dynamic_lds,
        chip=code_object.kernel(spec.kernel).chip,
        expect_fault=spec.expect_fault,
        offsets={number: arg.offset for number, arg in enumerate(spec.args) if arg.offset},
        cluster=None if spec.cluster is None else three_sizes(spec.cluster),
        allow=spec.allow,
        cooperative=spec.cooperative,
        pointers=pointers,
        others=[named[name] for name in spec.buffers],
        variables=variables,
    )


def _argument(spec: ArgumentSpec, folder: Path, named: dict[str, Buffer]) -> Buffer | bytes:
    if spec.pointer is not None:
        return _named(spec.pointer, named)
    return spec.value() if spec.buffer is None else _buffer(spec.buffer, spec, folder)


def _named(name: str, named: dict[str, Buffer]) -> Buffer:
    if name not in named:
        hint = suggest(name, named) if named else "describe it under `buffers`"
        raise UsageError(f"there is no buffer named {name}", hint)
    return named[name]


def _pointers(
    spec: ArgumentSpec, holder: Buffer | int, size: int, named: dict[str, Buffer]
) -> Iterator[Pointer]:
    free = 0
    for at, name in sorted((spec.pointers or {}).items()):
        if not free <= at <= size - 8:
            raise UsageError(
                f"the pointer at byte {at} overlaps another, or is not within {size} bytes",
                "a pointer takes 8 bytes",
            )
        free = at + 8
        yield Pointer(holder, at, _named(name, named))


def _check_variables(variables: list[Buffer], code_object: CodeObject) -> None:
    places = code_object.variables() if variables else {}
    for buffer in variables:
        if buffer.name not in places:
            raise UsageError(f"the code has no global {buffer.name}", suggest(buffer.name, places))
        if (size := places[buffer.name].stop - places[buffer.name].start) != buffer.initial.nbytes:
            raise UsageError(f"{buffer.name} has {size} bytes, not {buffer.initial.nbytes}")


def _buffer(name: str, spec: ArgumentSpec, folder: Path) -> Buffer:
    assert spec.buffer is not None

    def read(file: str) -> Array:
        path = folder / Path(file).expanduser()
        _require_file(path)
        return npy.read(path, spec.dtype)

    initial, expect = read(spec.buffer), read(spec.expect) if spec.expect else None
    tolerance = Tolerance(spec.rtol or 0.0, spec.atol or 0.0)
    if npy.is_raw(initial.dtype) and tolerance != Tolerance():
        raise UsageError(
            f"{spec.buffer} does not say which type of number it holds, which a tolerance needs",
            "name it beside the buffer, as in `dtype: float8_e4m3fn`",
        )
    return Buffer(name, initial, expect, tolerance, spec.straddle_4gib)


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise UsageError(f"there is no file {path}", "a relative path starts at the launch file")
