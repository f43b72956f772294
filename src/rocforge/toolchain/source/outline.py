"""Reads C++ as text, for what decides whether a file can share a compilation with others.

This guides the tuning and nothing else: Ninja takes its dependencies from the compiler.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|(?<!\w)'(?:\\.[^'\n]*|[^'\n])'"""
    r"""|(?P<include>\#\s*include\s*"[^"\n]*")|"(?:\\.|[^"\\\n])*\"""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*((?:[^\n\\]|\\.)*)", re.MULTILINE | re.DOTALL)
_UNQUALIFIED_NAME = re.compile(r"(?<![\w.])(?<!->)(?<!::)[A-Za-z_]\w*")
_OPENS_NAMESPACE = re.compile(r'(?:\bnamespace\s*([\w:]*)|\bextern\s*"")\s*$')
_BRACKETS = re.compile(r"\([^()]*\)|<[^<>()]*>")
_TYPE_NAME = re.compile(r"\b(?:class|struct|union|enum|namespace)\s+(?:class\s+)?(\w+)\b(?!::)")
_DECLARED_NAME = re.compile(r"(?<![\w:])(\w+)\s*(?:@|=|\[|$)")
_INTERNAL = re.compile(r"\b(?:static|const|constexpr|inline|using|typedef|template)\b")
_STATISTIC = re.compile(r"\bSTATISTIC\(\s*(\w+)")
# Set for the sake of an .inc file, or of LLVM_DEBUG. No header is steered by these.
_HARMLESS_MACRO = re.compile(r"DEBUG_TYPE\w*|GEN_PASS_\w+")


@dataclass(frozen=True)
class Directives:
    includes: list[str]  # as spelled, with their brackets; only those that are always read
    macros: set[str]
    steers_headers: bool  # a macro that it defines may change what a header means
    has_guard: bool


@dataclass(frozen=True)
class Outline:
    directives: Directives
    size: int
    namespaces: frozenset[str]  # those that it opens with `using namespace`
    declares: set[str]  # names that are meant to stay inside the file
    mentions: set[str]


def directives(path: Path) -> Directives:
    return _directives(_code(path), is_header=path.suffix != ".cpp")


def outline(path: Path) -> Outline:
    code = _code(path)
    statements = list(_namespace_statements(_DIRECTIVE.sub("", code)))
    declares = set(_STATISTIC.findall(code))
    namespaces = set()
    for text, is_anonymous in statements:
        if opened := re.search(r"\busing\s+namespace\s+([\w:]+)", text):
            namespaces.add(opened[1].rpartition("::")[2])
        else:
            declares.update(_declared(text, is_anonymous))
    return Outline(
        directives=_directives(code, is_header=False),
        size=len(code),
        namespaces=frozenset(namespaces),
        declares=declares,
        mentions=set(_UNQUALIFIED_NAME.findall(code)),
    )


def _code(path: Path) -> str:
    """Without comments, and with every literal emptied."""
    text = path.read_text(errors="replace")
    return _NOT_CODE.sub(lambda m: m["include"] or (" " if m[0][0] == "/" else '""'), text)


def _directives(code: str, is_header: bool) -> Directives:
    found = _DIRECTIVE.findall(code)
    has_guard = is_header and [kind for kind, _ in found[:2]] == ["ifndef", "define"]
    includes: list[str] = []
    macros: set[str] = set()
    depth, steers = 0, False
    for kind, rest in found[2 if has_guard else 0 :]:
        if kind.startswith("if") or kind == "endif":
            depth += -1 if kind == "endif" else 1
        elif kind in ("define", "undef"):
            macros.update(re.findall(r"^\w+", rest))
        elif kind == "include" and (name := rest.strip()):
            is_fragment = name[:-1].endswith((".inc", ".def"))
            if macros and not is_fragment:
                steers = steers or not all(map(_HARMLESS_MACRO.fullmatch, macros))
            elif depth <= 0:
                includes.append(name)
    return Directives(includes, macros, steers, has_guard)


def _namespace_statements(code: str) -> Iterator[tuple[str, bool]]:
    """Each statement outside functions and classes, up to its body, and if it is anonymous."""
    anonymous: list[bool] = []
    body_depth, start = 0, 0
    for mark in re.finditer(r"[{};]", code):
        if body_depth:
            body_depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        elif mark[0] == "}":
            del anonymous[-1:]
        elif mark[0] == "{" and (opened := _OPENS_NAMESPACE.search(code, start, mark.start())):
            anonymous.append(opened[1] == "")
        else:
            yield code[start : mark.start()], any(anonymous)
            body_depth = int(mark[0] == "{")
        start = mark.end()


def _declared(statement: str, is_anonymous: bool) -> list[str]:
    flat, replaced = statement.strip(), 1
    while replaced:
        flat, replaced = _BRACKETS.subn(lambda m: "@" if m[0][0] == "(" else " ", flat)
    if "@" not in flat and (names := _TYPE_NAME.findall(flat)):
        return names[:1]
    if is_anonymous or _INTERNAL.search(flat):
        head = re.match(r"[^@=\[]*.?", flat, re.DOTALL)
        return _DECLARED_NAME.findall(head[0] if head else "")[:1]
    return []
