"""Finds a type that is laid out in one way with assertions, and in another without."""

import json
import re
from pathlib import Path

from rocforge.core.cmake import CLANG_ENVIRONMENT
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain.overlay.compiler import Compiler
from rocforge.toolchain.overlay.tree import Tree

# Makes clang print each type whose layout it works out, and again if it generates code with it.
LIST_USED = ["-Xclang", "-fdump-record-layouts-simple"]

_LAYOUT = re.compile(r"^Type: (?:class |struct |union )?(.*)\n\nLayout: (.*\n(?:  .*\n)*)", re.M)
_LAID_OUT = re.compile(r"^Type: (?:class |struct |union )?(.*)", re.M)
_IN_CODE = re.compile(r'^  LLVMType:%"?\w+\.(.+?)(?:\.\d+)?"? *$', re.M)
_DIRECTIVE = re.compile(r"^[ \t]*#(?!line)(?:.*\\\n)*.*\n", re.M)
_CLASS_OR_VIRTUAL = re.compile(
    r"^(?:class|struct) (?:__attribute__\S+ )?(\w+)[^;]*?\{|^ +virtual .*", re.M
)
_FRAGMENT = re.compile(r'include.*\.(?:inc|def)"')


def difference(tree: Tree, compiler: Compiler, name: str) -> str:
    """Says which type that a compiled object uses differs in the base's objects, if one does."""
    printed = compiler.output_of(name)
    in_code = used_by_code(printed)
    # A virtual call needs no more than a pointer, so for those every type counts.
    classes = {_last_name(each) for each in _LAID_OUT.findall(printed)}
    fields, virtuals = _differing(tree, compiler, name)
    if clashing := [each for each in fields if _last_name(each) in in_code]:
        return f"the members of {clashing[0]} depend on NDEBUG"
    if clashing := sorted(classes.intersection(virtuals)):
        return f"the virtual functions of {clashing[0]} depend on NDEBUG"
    return ""


def used_by_code(printed: str) -> set[str]:
    """The types that clang generated code with, by their last names."""
    return {_last_name(each) for each in _IN_CODE.findall(printed)}


def _last_name(type_name: str) -> str:
    """Without its scopes and template arguments, which the two listings spell differently."""
    while (shorter := re.sub(r"<[^<>]*>", "", type_name)) != type_name:
        type_name = shorter
    return type_name.rpartition("::")[2]


def _differing(tree: Tree, compiler: Compiler, name: str) -> tuple[list[str], list[str]]:
    """Looks at the types in the file's headers, so the answer outlasts an edit to its own code."""
    work, source = tree.work, tree.graph.compiles[name].source
    text = (work.root / source).read_text(errors="replace")
    directives = _DIRECTIVE.findall(text)
    last = max((n for n, line in enumerate(directives) if "include" in line), default=-1)
    kept = [
        d for n, d in enumerate(directives) if n <= last or re.match(r"\s*#\s*(if|el|endif)", d)
    ]
    stub = "".join(line for line in kept if not _FRAGMENT.search(line))
    headers = {file: digest for file, digest in tree.changes_in([source]).items() if file != source}
    flags = [*tree.graph.compiles[name].flags(), f"-I{Path(source).parent}", "-xc++", "-"]

    def make(folder: Path) -> None:
        compiler.generate_for([name])
        with work.forge.step(f"Compare the types of {Path(source).name}") as step:
            sides = [
                _types(step, work.root, [*flags, mode], stub) for mode in ("-DNDEBUG", "-UNDEBUG")
            ]
        found = [
            sorted(key for key in one.keys() & other.keys() if one[key] != other[key])
            for one, other in zip(*sides, strict=True)
        ]
        trees.write_whole(folder / "types.json", json.dumps(found).encode())

    folder = work.forge.store.ensure(
        Kind.GENERATED, key_of(work.identity, flags, stub, headers), make
    )
    fields, virtuals = json.loads((folder / "types.json").read_text())
    return fields, virtuals


def _types(step: Step, root: Path, command: list[str], stub: str) -> list[dict[str, str]]:
    """The layout of every type, and the virtual functions of every class."""

    def run(*options: str) -> str:
        argv, stdin = [*command, *options], [stub.encode()]
        return step.run(argv, cwd=root, env=CLANG_ENVIRONMENT, stdin=stdin, log_output=False).stdout

    dump = run("-fsyntax-only", "-Xclang", "-fdump-record-layouts-complete", *LIST_USED)
    virtuals: dict[str, str] = {}
    owner = ""
    for found in _CLASS_OR_VIRTUAL.finditer(run("-E", "-P")):
        owner = found[1] or owner
        declared = "" if found[1] else found[0].partition("(")[0]
        virtuals[owner] = virtuals.get(owner, "") + declared
    return [dict(_LAYOUT.findall(dump)), virtuals]
