"""Reads YAML files against a schema, and names the file and line of whatever is wrong.

The schema decides what a scalar is. YAML's own guesses would turn `22.10` into 22.1, the commit
`0123456` into 42798 and a CMake `ON` into true.
"""

import copy
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from rocforge.core.errors import UsageError, suggest
from rocforge.core.text import decode

T = TypeVar("T")

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000  # counted with aliases expanded
MAX_DEPTH = 20

_NULLS = ("", "~", "null")
_EMPTY = {inspect.ListType: [], inspect.DictType: {}, inspect.Metadata: ""}
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def load(path: Path, schema: type[T]) -> T:
    return msgspec.convert(read(path, schema), schema, strict=False)


def read(path: Path, schema: type) -> dict[str, Any]:
    """The file as plain data that fits `schema`, holding only the keys that the file has."""
    reader = _Reader(path)
    data: dict[str, Any] = reader.value(_compose(path), inspect.type_info(schema), "$")
    try:
        msgspec.convert(data, schema, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at ")
        place = place.strip("`") or "$"
        where = f"{path}:{reader.lines.get(place, 1)}"
        raise UsageError(": ".join(filter(None, [where, place[2:], problem]))) from None
    return data


def read_text(path: Path, what: str) -> str:
    """A small text file that a document names. `what` says what it is, for an error."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"cannot read {what} {path}: {error.strerror}",
            "a relative path starts at the file that holds it",
        ) from None
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES} bytes")
    return decode(content)


def top_level_keys(path: Path) -> set[str]:
    """The keys of a file's outermost mapping. Of a broken file, the words that start its lines."""
    try:
        root = _compose(path)
    except UsageError:
        with path.open(errors="replace", encoding="utf-8-sig") as file:
            return set(re.findall(r"(?m)^[\"'{]*(\w+)[\"' ]*:", file.read(MAX_BYTES)))
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return {key.value for key, _ in pairs if isinstance(key, yaml.ScalarNode)}


def place_of(path: Path, key: str) -> str:
    """`FILE:LINE` of a top-level key, for an error that is found after the file was read."""
    lines = (name.start_mark.line + 1 for name, _ in _compose(path).value if name.value == key)
    return f"{path}:{next(lines, 1)}"


class _Loader(yaml.BaseLoader):
    _depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            problem = f"it is nested deeper than the limit of {MAX_DEPTH}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _compose(path: Path) -> yaml.Node:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than the limit of {MAX_BYTES} bytes")
        node: yaml.Node | None = yaml.compose(path.read_bytes(), _Loader)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "indent with spaces, not tabs" if "\\t" in str(error.problem) else ""
        if "alias" in f"{error.context} {error.problem}":
            hint = "put quotes around a value that starts with *"
        if "\N{NO-BREAK SPACE}".encode() in path.read_bytes():
            hint = hint or "it has a no-break space, as from a web page: use a plain one"
        raise UsageError(f"{path}:{line}: not valid YAML: {error.problem}", hint) from None
    except yaml.YAMLError:
        raise UsageError(f"{path} is not text", "save it as UTF-8") from None
    if node is None:
        raise UsageError(f"{path} is empty")
    return node


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[str, int] = {}
        self._values = 0

    def value(self, node: yaml.Node, expected: inspect.Type, place: str) -> Any:
        self.lines[place] = node.start_mark.line + 1
        self._values += 1
        if self._values > MAX_VALUES:
            raise self._error(node, f"the file holds more than {MAX_VALUES} values")
        if _is_null(node):
            return copy.copy(_EMPTY.get(type(expected)))
        if isinstance(expected, inspect.UnionType):
            expected = _member_for(node, expected)

        match node, expected:
            case yaml.MappingNode(), inspect.StructType(fields=fields):
                return self._mapping(node, {f.encode_name: f.type for f in fields}, place)
            case yaml.MappingNode(), inspect.DictType(value_type=value_type):
                return self._mapping(node, value_type, place)
            case yaml.SequenceNode(), inspect.Metadata(extra={"joined_by": str(separator)}):
                words = (self.value(item, inspect.StrType(), place) for item in node.value)
                return separator.join(filter(None, words))
            case yaml.SequenceNode(), inspect.ListType(item_type=item_type):
                items = enumerate(node.value)
                return [self.value(item, item_type, f"{place}[{n}]") for n, item in items]
            case yaml.MappingNode(), inspect.ListType(item_type=item_type) if isinstance(
                _member_for(node, item_type), inspect.StructType
            ):
                return [self.value(node, item_type, f"{place}[0]")]
            case yaml.ScalarNode(), inspect.ListType(item_type=item_type) if isinstance(
                _member_for(node, item_type), inspect.StrType
            ):
                return [word for word in re.split(r"\s*[;,]\s*", node.value) if word]
            case yaml.ScalarNode(), inspect.ListType(item_type=item_type):
                return [self.value(node, item_type, f"{place}[0]")]
            case yaml.ScalarNode(), inspect.IntType() | inspect.FloatType():
                return _number(node.value, isinstance(expected, inspect.IntType))
            case yaml.ScalarNode(), inspect.BoolType():
                return _FLAGS.get(node.value.lower(), node.value)
            case yaml.ScalarNode(), inspect.LiteralType(values=values):
                names = {str(name).lower(): str(name) for name in values}
                if node.value.lower() not in names:
                    problem = f"{place[2:]} cannot be {node.value}"
                    raise self._error(node, problem, suggest(node.value, names.values()))
                return names[node.value.lower()]
            case yaml.ScalarNode(), _:
                return node.value
        kind = "list" if isinstance(node, yaml.SequenceNode) else "mapping"
        raise self._error(node, f"{place[2:] or 'the file'} cannot be a {kind}")

    def _mapping(
        self, node: yaml.MappingNode, types: dict[str, inspect.Type] | inspect.Type, place: str
    ) -> dict[str, Any]:
        data, merged = {}, dict[str, Any]()
        for key, value in node.value:
            name = self.value(key, inspect.StrType(), place) or ""
            if name == "<<" and isinstance(value, yaml.MappingNode) and _precedes(value, key):
                merged |= self._mapping(value, types, place)
                continue
            if name in data:
                raise self._error(key, f"the key {name} is repeated", "keep one of them")
            if isinstance(types, dict) and name not in types:
                raise self._error(key, f"unknown key {name}", suggest(name, types))
            expected = types[name] if isinstance(types, dict) else types
            data[name] = self.value(value, expected, f"{place}.{name}")
        self.lines[place] = node.start_mark.line + 1
        return merged | data

    def _error(self, node: yaml.Node, problem: str, hint: str = "") -> UsageError:
        return UsageError(f"{self.path}:{node.start_mark.line + 1}: {problem}", hint)


def _member_for(node: yaml.Node, expected: inspect.Type) -> inspect.Type:
    """Of a union, the record for a mapping, and else the first type."""
    members = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    records = [member for member in members if isinstance(member, inspect.StructType)]
    return records[0] if records and isinstance(node, yaml.MappingNode) else members[0]


def _number(text: str, is_whole: bool) -> int | float | str:
    """The text itself if it is no number, so that the schema reports it."""
    try:
        if is_whole:
            return int(text, 16 if "x" in text.lower() else 10)
        return float(re.sub(r"\.(?=inf|nan)", "", text.lower()))
    except ValueError:
        return text


def _precedes(node: yaml.Node, other: yaml.Node) -> bool:
    """An alias of a mapping that has already ended cannot lead back to its user."""
    return bool(node.end_mark.index <= other.start_mark.index)


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value.lower() in _NULLS


def check_format(found: int, supported: int) -> None:
    """For a schema's `__post_init__`: refuse a format version that this release does not know."""
    if not 1 <= found <= supported:
        raise ValueError(f"schema {found} is unknown; this rocforge reads up to {supported}")
