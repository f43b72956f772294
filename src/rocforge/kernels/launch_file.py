"""Reads a launch file: a code object, a kernel in it, a grid, and arguments."""

import builtins
import re
import struct
from pathlib import Path

import msgspec

from rocforge.core import documents
from rocforge.core.errors import UsageError, suggest
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import FaultKind
from rocforge.gpu.launch import Argument, Array, Buffer, Launch, Tolerance, three_sizes
from rocforge.gpu.numbers import NARROW_FLOATS
from rocforge.kernels import npy

FORMAT = 1
MAX_CODE_OBJECT_BYTES = 256 << 20

_SCALARS = {"i32": "<i", "u32": "<I", "i64": "<q", "u64": "<Q", "f32": "<f", "f64": "<d"}


class ArgumentSpec(msgspec.Struct):
    buffer: str | None = None
    expect: str | msgspec.UnsetType | None = msgspec.UNSET
    dtype: str | None = None
    rtol: float | None = None
    atol: float | None = None
    straddle_4gib: int | None = None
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
        kinds = ["buffer", "bytes", *_SCALARS]
        if len(given.intersection(kinds)) != 1:
            raise ValueError(f"an argument has exactly one of {', '.join(kinds)}")
        if len(given) > 1 and "buffer" not in given:
            raise ValueError(f"{min(given.difference(kinds))} goes with buffer")
        if given & {"rtol", "atol"} and "expect" not in given:
            raise ValueError("rtol and atol go with expect")
        if not all(0 <= (limit or 0) < float("inf") for limit in (self.rtol, self.atol)):
            raise ValueError("rtol and atol must be finite, and not negative")
        if self.dtype is not None and self.dtype not in NARROW_FLOATS:
            raise ValueError(f"dtype cannot be {self.dtype}; {suggest(self.dtype, NARROW_FLOATS)}")
        if self.buffer is None:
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

    def __post_init__(self) -> None:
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
        return code_object, Launch(
            kernel=spec.kernel,
            grid=three_sizes(spec.grid),
            block=three_sizes(spec.block),
            args=[_argument(arg, path.parent) for arg in spec.args],
            dynamic_lds=spec.dynamic_lds,
            chip=code_object.kernel(spec.kernel).chip,
            expect_fault=spec.expect_fault,
            cluster=None if spec.cluster is None else three_sizes(spec.cluster),
            allow=spec.allow,
        )
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}", error.hint) from None


def inputs_of(path: Path) -> list[Path]:
    """The launch file, and the files that it names."""
    path = _file_at(path)
    spec = documents.load(path, LaunchSpec)
    named = [spec.code_object, *(name for arg in spec.args for name in (arg.buffer, arg.expect))]
    return [path, *(path.parent / Path(name).expanduser() for name in named if name)]


def read_code_object(path: Path) -> CodeObject:
    _require_file(path)
    if path.stat().st_size > MAX_CODE_OBJECT_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_CODE_OBJECT_BYTES >> 20} MiB")
    return CodeObject(path.read_bytes())


def _file_at(path: Path) -> Path:
    return path / "launch.yaml" if path.is_dir() else path


def _argument(spec: ArgumentSpec, folder: Path) -> Argument:
    if spec.buffer is None:
        return spec.value()

    def read(name: str) -> Array:
        path = folder / Path(name).expanduser()
        _require_file(path)
        return npy.read(path, spec.dtype)

    initial, expect = read(spec.buffer), read(spec.expect) if spec.expect else None
    tolerance = Tolerance(spec.rtol or 0.0, spec.atol or 0.0)
    if npy.is_raw(initial.dtype) and tolerance != Tolerance():
        raise UsageError(
            f"{spec.buffer} does not say which type of number it holds, which a tolerance needs",
            "name it beside the buffer, as in `dtype: float8_e4m3fn`",
        )
    return Buffer(spec.buffer, initial, expect, tolerance, spec.straddle_4gib)


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise UsageError(f"there is no file {path}", "a relative path starts at the launch file")
